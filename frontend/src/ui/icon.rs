//! Line icons on a 24-unit grid. They only decorate: the text beside each one carries its meaning.

use leptos::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Icon {
    Bell,
    Box,
    Check,
    Chevron,
    Clock,
    Close,
    Download,
    Expand,
    Eye,
    Flight,
    Glass,
    Ground,
    Info,
    Lines,
    Link,
    Lock,
    Pause,
    Play,
    Stop,
    Terminal,
    Warning,
}

impl Icon {
    fn path(self) -> &'static str {
        match self {
            Self::Bell => "M6 10a6 6 0 0 1 12 0v4l2 3.5H4L6 14zM10 21h4",
            Self::Box => "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
            Self::Check => "M4.5 12.5l5 5 10-11",
            Self::Chevron => "M9 5l7 7-7 7",
            Self::Clock => "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 2",
            Self::Close => "M6 6l12 12M18 6L6 18",
            Self::Download => "M12 4v11M7 10l5 5 5-5M4 20h16",
            Self::Expand => "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
            Self::Eye => "M2 12c5-9 15-9 20 0-5 9-15 9-20 0M9.5 12a2.5 2.5 0 1 0 5 0 2.5 2.5 0 1 0-5 0",
            Self::Flight => "M12 2v19M12 8l-9 7 9-3 9 3zM8.5 21.5L12 19l3.5 2.5",
            Self::Glass => "M4 4h16v16H4zM13 4l-3 6 5 3-4 7M10 10l-6 2M15 13l5-3",
            Self::Ground => "M12 3v8M3 11h18M6.5 16h11M10 21h4",
            Self::Info => "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 11.5V16M12 8v.01",
            Self::Lines => "M4 6h16M4 10h10M4 14h16M4 18h7",
            Self::Link => "M10 5H5v14h14v-5M14 4h6v6M20 4l-9 9",
            Self::Lock => "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
            Self::Pause => "M7 5h2v14H7zM15 5h2v14h-2z",
            Self::Play => "M7 4.5v15l12-7.5z",
            Self::Stop => "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M9 9l6 6M15 9l-6 6",
            Self::Terminal => "M4 6l6 6-6 6M13 18h7",
            Self::Warning => "M12 3.5L2.5 20h19zM12 10v4M12 17v.01",
        }
    }

    pub fn view(self) -> AnyView {
        view! {
            <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
                <path d=self.path() />
            </svg>
        }
        .into_any()
    }
}
