//! Builds the frontend.

pub fn build() -> anyhow::Result<()> {
    crate::tools::npm_install().map(drop)
}
