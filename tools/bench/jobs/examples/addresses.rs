//! Counts deliveries by street, as `python/logic.py` spells it.

use mrhost_sdk::prelude::*;

#[derive(Record)]
struct Delivery<'a> {
    address: &'a str,
}

fn street(delivery: Delivery) -> String {
    let lower = delivery.address.to_lowercase();
    let mut street = String::new();
    for word in lower.split([' ', ',']).map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
    {
        if matches!(word, "apt" | "suite" | "unit") || word.starts_with('#') {
            break;
        }
        if street.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit()) {
            continue;
        }
        if !street.is_empty() {
            street.push(' ');
        }
        street.push_str(match word {
            "st" if street.is_empty() => "saint",
            "st" => "street",
            "ave" => "avenue",
            "rd" => "road",
            "blvd" => "boulevard",
            "n" => "north",
            "s" => "south",
            other => other,
        });
    }
    street
}

fn query(job: &Pipeline) {
    job.table()
        .filter("country = 'US'")
        .with_columns([("street", street)])
        .group_by(["street"])
        .aggregate([("deliveries", "count(*)")])
        .output();
}

export!(pipeline: query);
