//! A range of addresses in the config.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Deserialize;

/// One address, or a range in CIDR notation.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Network(IpNet);

impl Network {
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.contains(&address)
    }
}

impl TryFrom<String> for Network {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim().parse::<IpNet>().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from)) {
            Ok(network) if network.prefix_len() == 0 => {
                Err("must not hold every address, or any caller could name their own")
            }
            Ok(network) => Ok(Self(network)),
            Err(_) => Err("must be an IP address, or a range such as 10.0.0.0/8"),
        }
    }
}
