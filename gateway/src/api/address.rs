//! The address by which a caller who has not signed in is counted.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use axum::{
    extract::ConnectInfo,
    http::{HeaderMap, request::Parts},
};

use crate::{app::App, config::Network};

pub fn of(app: &App, request: &Parts) -> String {
    let Some(peer) = request.extensions.get::<ConnectInfo<SocketAddr>>() else { return String::new() };
    match behind_proxies(peer.ip(), &request.headers, &app.config.trusted_proxies) {
        // One subscriber gets a whole /64.
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).to_string(),
        address => address.to_string(),
    }
}

/// Reads `X-Forwarded-For` from its end, for as long as a trusted proxy wrote the entry. The caller wrote the rest.
fn behind_proxies(peer: IpAddr, headers: &HeaderMap, trusted: &[Network]) -> IpAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut entries = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));
    let mut address = peer.to_canonical();
    while trusted.iter().any(|network| network.contains(address))
        && let Some(forwarded) = entries.next().and_then(parse)
    {
        address = forwarded.to_canonical();
    }
    address
}

/// Some load balancers add the port.
fn parse(entry: &[u8]) -> Option<IpAddr> {
    let entry = str::from_utf8(entry).ok()?.trim();
    entry.trim_matches(['[', ']']).parse().ok().or_else(|| Some(entry.parse::<SocketAddr>().ok()?.ip()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_trusted_proxies_wrote_counts() {
        let trusted = ["10.0.0.0/8", "192.0.2.1"].map(|text| Network::try_from(text.to_owned()).unwrap());
        for (peer, lines, expected) in [
            ("10.0.0.1", &["203.0.113.9"][..], "203.0.113.9"),
            ("::ffff:10.0.0.1", &["203.0.113.9:4711"], "203.0.113.9"),
            ("10.0.0.1", &["198.51.100.1, 203.0.113.9 ,192.0.2.1"], "203.0.113.9"),
            ("10.0.0.1", &["198.51.100.1", "203.0.113.9", "10.0.0.2"], "203.0.113.9"),
            ("10.0.0.1", &["[2001:db8::1]:443"], "2001:db8::1"),
            ("10.0.0.1", &["198.51.100.1, unknown"], "10.0.0.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("198.51.100.7", &["203.0.113.9"], "198.51.100.7"),
        ] {
            let headers =
                lines.iter().map(|line| ("x-forwarded-for".parse().unwrap(), line.parse().unwrap())).collect();
            assert_eq!(behind_proxies(peer.parse().unwrap(), &headers, &trusted).to_string(), expected, "{lines:?}");
        }
    }
}
