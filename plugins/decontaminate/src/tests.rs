use mrhost_sdk::testing::Job;

use super::*;

fn against<'t>(texts: impl IntoIterator<Item = &'t str>, run: usize) -> Job {
    Job::new().parameter("run", run).named_input("against", texts.into_iter().map(|text| Example { text }))
}

#[test]
fn it_drops_what_a_search_for_each_run_finds() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text =
        || (0..random.usize(..30)).map(|_| format!("{} ", random.char('a'..='d'))).collect::<String>();
    let examples: Vec<String> = (0..20).map(|_| text()).collect();
    let documents: Vec<String> = (0..300).map(|_| text()).collect();
    let is_clean = |document: &&String| {
        let mut runs = document.as_bytes().windows(12).step_by(2).map(|run| str::from_utf8(run).unwrap());
        !runs.any(|run| examples.iter().any(|example| example.contains(run)))
    };
    let clean: Vec<String> = documents.iter().filter(is_clean).cloned().collect();
    assert!((50..250).contains(&clean.len()));
    assert_eq!(
        corpus::run(against(examples.iter().map(String::as_str), 6), decontaminate, &documents).0,
        clean
    );
}

#[test]
fn case_and_punctuation_hide_nothing() {
    let documents = ["Q: “WHAT is the capital — of Peru”", "what is the capital of Chile?"];
    let (kept, rejects) =
        corpus::run(against(["What is the capital of Peru?"], 6), decontaminate, &documents);
    assert_eq!(kept, [documents[1]]);
    assert_eq!(rejects, [("contaminated".into(), documents[0].into())]);
}

#[test]
fn a_second_input_with_nothing_to_look_for_is_refused() {
    let job = against(["too short"], 13).input([Document { text: "too short", rest: Rest::default() }]);
    let error = job.pipeline(decontaminate).err().unwrap();
    assert!(format!("{error:#}").ends_with("has 13 words; lower -D run"), "{error:#}");
}
