//! Makes a failing example small.

use mrhost_base::error::Result;

/// After so many tries, the example is as small as it gets.
const MOST_TRIES: usize = 600;

/// Drops ever smaller stretches of `items`, as long as `fails` still holds for the rest.
pub fn shrink<T: Clone>(items: &[T], fails: impl Fn(&[T]) -> Result<bool>) -> Result<Vec<T>> {
    let (mut items, mut tries) = (items.to_vec(), 0);
    let mut size = items.len().div_ceil(2);
    while size > 0 && tries < MOST_TRIES {
        let (mut start, before) = (0, items.len());
        while start < items.len() && tries < MOST_TRIES {
            let rest = [&items[..start], &items[items.len().min(start + size)..]].concat();
            tries += 1;
            match (!rest.is_empty()).then(|| fails(&rest)) {
                Some(Ok(true)) => items = rest,
                // A plugin may rightly fail on part of its input, as a join may without its other side.
                Some(Err(error)) if error.kind() != mrhost_base::error::ErrorKind::Plugin => {
                    return Err(error);
                }
                _ => start += size,
            }
        }
        size = if size == 1 && items.len() < before { 1 } else { (size / 2).min(items.len().div_ceil(2)) };
    }
    Ok(items)
}

#[test]
fn only_what_is_needed_stays() {
    let all: Vec<u32> = (0..10_000).collect();
    let needed = [3, 777, 9_999];
    assert_eq!(shrink(&all, |items| Ok(needed.iter().all(|item| items.contains(item)))).unwrap(), needed);
}
