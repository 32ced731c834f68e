use super::*;

fn clusters(k: usize, points: &[&[f64]]) -> Result<Vec<(Vec<f64>, i64)>> {
    let job = mrhost_sdk::testing::Job::new().parameter("k", k);
    let output = job.input(points.iter().map(|point| Point { point: point.to_vec() })).pipeline(kmeans)?;
    Ok(output.pairs().into_iter().map(|((), Cluster { centre, size })| (centre, size)).collect())
}

#[test]
fn centres_move_until_they_settle() -> Result<()> {
    let found = clusters(2, &[&[0.0, 1.0], &[1.0, 1.0], &[2.0, 4.0], &[10.0, 0.0], &[13.0, 1.0]])?;
    assert_eq!(found, [(vec![1.0, 2.0], 3), (vec![11.5, 0.5], 2)]);
    Ok(())
}

#[test]
fn a_centre_with_no_points_stays() -> Result<()> {
    assert_eq!(clusters(2, &[&[5.0], &[5.0]])?, [(vec![5.0], 2), (vec![5.0], 0)]);
    Ok(())
}

#[test]
fn a_mean_loses_nothing_to_the_order_of_its_points() -> Result<()> {
    assert_eq!(clusters(1, &[&[1e16], &[1.0], &[1.0], &[-1e16]])?, [(vec![0.5], 4)]);
    Ok(())
}

#[test]
fn points_of_different_lengths_are_refused() {
    let error = clusters(1, &[&[1.0], &[1.0, 2.0]]).unwrap_err();
    assert_eq!(
        format!("{error:#}"),
        "in stage `mean`: record 1: a point has 2 coordinates, and the first has 1"
    );
}

#[test]
fn distances_that_overflow_are_refused() {
    let error = clusters(2, &[&[0.0], &[1e200], &[3e200]]).unwrap_err();
    assert!(format!("{error:#}").ends_with("distance from every centre overflows a float"), "{error:#}");
}
