use mrhost_sdk::testing::{Job, Outcome};

use super::*;

const ENGLISH: &str = "The library of the town will stay open until ten in the evening, and there are more seats for those who want to read. ";
const GERMAN: &str = "Die Bücherei der Stadt bleibt bis zehn Uhr am Abend geöffnet, und es gibt mehr Plätze für alle, die lesen wollen. ";

fn run(job: Job, texts: &[&str]) -> Result<Outcome> {
    job.input(texts.iter().map(|text| Document { text, rest: Rest::default() })).pipeline(language)
}

fn languages(outcome: &Outcome) -> Vec<String> {
    let rows = outcome.pairs::<(), (String, Rest, String, f64)>();
    rows.into_iter().map(|((), (_, _, language, _))| language).collect()
}

#[test]
fn every_document_gets_a_language() -> Result<()> {
    let texts =
        [ENGLISH, GERMAN, "图书馆将在下个月延长开放时间", "図書館は来月から夜まで開きます", "12 34", ""];
    assert_eq!(languages(&run(Job::new(), &texts)?), ["eng", "deu", "cmn", "jpn", "und", "und"]);
    Ok(())
}

#[test]
fn a_long_text_is_not_judged_by_its_start() -> Result<()> {
    let text = ENGLISH.repeat(30) + &GERMAN.repeat(300);
    assert_eq!(languages(&run(Job::new(), &[&text])?), ["deu"]);
    Ok(())
}

#[test]
fn a_text_in_two_scripts_has_the_language_that_says_more_and_less_confidence() {
    let chinese = "图书馆将在下个月延长开放时间，二楼的自习室会增加八十个座位。";
    let (language, confidence) = detect::detect(&(chinese.repeat(2) + ENGLISH)).unwrap();
    assert!(language == Lang::Cmn && (0.5..0.7).contains(&confidence), "{language} {confidence}");
    let (language, confidence) = detect::detect(&(ENGLISH.repeat(2) + chinese)).unwrap();
    assert!(language == Lang::Eng && (0.5..0.8).contains(&confidence), "{language} {confidence}");
}

#[test]
fn other_and_doubtful_languages_are_rejected() -> Result<()> {
    let job =
        Job::new().parameter("languages", "eng").parameter("confidence", 0.9).parameter("rejects", true);
    let outcome = run(job, &[GERMAN, ENGLISH, "the thing"])?;
    assert_eq!(languages(&outcome), ["eng"]);
    let rejects = outcome.named::<(), (String, Rest, String, f64, String)>(REJECTS);
    let rejects: Vec<_> = rejects.iter().map(|((), (text, _, _, _, reason))| (&**text, &**reason)).collect();
    assert_eq!(rejects, [(GERMAN, "other_language"), ("the thing", "low_confidence")]);
    Ok(())
}

#[test]
fn an_unknown_code_is_refused() {
    let error = run(Job::new().parameter("languages", "en"), &[ENGLISH]).err().unwrap();
    assert!(format!("{error:#}").contains("`en` is none of the codes afr "), "{error:#}");
}
