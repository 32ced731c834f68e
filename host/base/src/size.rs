//! Numbers of bytes as people write them.

const UNITS: [(char, u32); 4] = [('T', 40), ('G', 30), ('M', 20), ('K', 10)];

/// Reads `4099`, `64M`, `1.5g` or `2GiB`. Units are powers of 1024.
pub fn parse(text: &str) -> Result<u64, String> {
    let upper = text.trim().to_ascii_uppercase();
    let short = upper.strip_suffix("IB").or(upper.strip_suffix('B')).unwrap_or(&upper);
    let size = match UNITS.iter().find_map(|&(unit, shift)| Some((short.strip_suffix(unit)?, shift))) {
        Some((number, shift)) => {
            let bytes = number.trim().parse().map(|number: f64| number * (1u64 << shift) as f64);
            bytes.ok().filter(|bytes| (0.0..u64::MAX as f64).contains(bytes)).map(|bytes| bytes as u64)
        }
        None => short.parse().ok(),
    };
    size.ok_or_else(|| "write a size as 4099, 64M or 2G".into())
}

/// Writes a size as `parse` reads it, to one decimal.
pub fn show(bytes: u64) -> String {
    match UNITS.iter().find(|(_, shift)| bytes >> shift > 0) {
        Some((unit, shift)) if bytes.trailing_zeros() >= *shift => format!("{}{unit}", bytes >> shift),
        Some((unit, shift)) => format!("{:.1}{unit}", bytes as f64 / (1u64 << shift) as f64),
        None => format!("{bytes}B"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_read_in_their_usual_spellings() {
        for (text, size) in [("4099", 4099), ("64M", 64 << 20), ("2g", 2 << 30), ("1.5 KiB", 1536), ("7B", 7)]
        {
            assert_eq!(super::parse(text), Ok(size));
            assert_eq!(super::parse(&super::show(size)).map(|shown| shown / 100), Ok(size / 100));
        }
        for text in ["", "M", "-1K", "1.5", "nanM", "99999999999T", "12X"] {
            assert!(super::parse(text).is_err(), "{text}");
        }
    }
}
