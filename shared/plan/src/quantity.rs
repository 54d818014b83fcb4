//! Kubernetes quantities as numbers.

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

/// Rounded down, and saturating.
pub fn bytes(quantity: &Quantity) -> Option<u64> {
    value(quantity).map(|value| value as u64)
}

pub fn value(quantity: &Quantity) -> Option<f64> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).map(|(unit, n)| (unit, 1024f64.powi(n)));
    let decimal = ["k", "M", "G", "T", "P", "E"].into_iter().zip(1..).map(|(unit, n)| (unit, 1000f64.powi(n)));
    let mut units = binary.chain(decimal).chain([("m", 1e-3), ("u", 1e-6), ("n", 1e-9), ("", 1.0)]);
    let (number, scale) = units.find_map(|(unit, scale)| Some((quantity.0.strip_suffix(unit)?, scale)))?;
    number.parse::<f64>().ok().map(|number| number * scale).filter(|value| value.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_notation_is_read() {
        for (text, expected) in [
            ("5Mi", Some(5 << 20)),
            ("1.5Gi", Some(3 << 29)),
            ("2G", Some(2_000_000_000)),
            ("12e6", Some(12_000_000)),
            ("1E", Some(10u64.pow(18))),
            ("1500m", Some(1)),
            ("128974848", Some(128_974_848)),
            ("lots", None),
        ] {
            assert_eq!(bytes(&Quantity(text.into())), expected, "{text}");
        }
    }
}
