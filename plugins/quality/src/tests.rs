use std::ops::Range;

use mrhost_sdk::testing::Job;

use super::*;

/// Distinct words of five characters, each with `after` behind it.
fn words(numbers: Range<u32>, after: &str) -> String {
    numbers.map(|number| format!("w{number:04}{after}")).collect()
}

/// A hundred words that break no rule.
fn good() -> String {
    format!("The {}and, ", words(0..98, " "))
}

fn reason(job: Job, text: &str) -> Option<String> {
    let (kept, mut rejects) = corpus::run(job, quality, &[text]);
    let reject = rejects.pop();
    assert_eq!(kept.first().or(reject.as_ref().map(|(_, text)| text)).unwrap(), text);
    reject.map(|(reason, _)| reason)
}

/// `good`, and `times` the same run of `length` words, with other words between.
fn with_run(length: u32, times: u32) -> String {
    good() + &(0..times).map(|time| format!("{} x{time} ", words(200..200 + length, " "))).collect::<String>()
}

/// Two hundred words and then, a second time, `count` runs of `length` of them.
fn with_repeats(length: u32, count: u32) -> String {
    let run = |index: u32| format!("{} x{index} ", words(index * length..(index + 1) * length, " "));
    good() + &words(98..198, " ") + &(0..count).map(run).collect::<String>()
}

#[test]
fn each_rule_has_a_text_that_passes_and_one_that_breaks_it() {
    let bullets = |count: u32| format!("{}\n{}", good(), words(200..200 + count, "\n").replace('w', "- w"));
    let long_line = words(200..240, " ");
    let cases = [
        (
            "too_few_words",
            format!("the and {}", words(0..48, " ")),
            format!("the and {} - -", words(0..47, " ")),
        ),
        ("too_many_words", good() + &words(100..100_000, " "), good() + &words(100..100_001, " ")),
        ("short_words", good(), good() + &"a ".repeat(100)),
        ("long_words", good() + &"a".repeat(500), good() + &"a".repeat(600)),
        ("hashes", good() + &words(200..211, "# "), good() + &words(200..212, "# ")),
        ("ellipses", good() + &words(200..211, "… ") + "x", good() + &words(200..212, "... ") + "x"),
        ("bullet_lines", bullets(9), bullets(10)),
        ("ellipsis_lines", good() + "\na\nb\nc...", good() + "\r\n\r\na\r\n\r\nc...\r\n"),
        (
            "few_letters",
            good() + &words(200..225, " ").replace('w', ""),
            good() + &words(200..226, " ").replace('w', ""),
        ),
        ("stop_words", good(), good().replace("and", "the")),
        ("repeated_paragraphs", good() + "\n\na\n\nb\n\na", good() + "\n\na\n\na"),
        ("repeated_paragraph_text", good(), format!("{}\n\nb\n\n{long_line}\n\n{long_line}", good())),
        ("repeated_lines", good() + "\na\nb\na", good() + "\na\na"),
        ("repeated_line_text", good(), format!("{}\nb\n{long_line}\n{long_line}", good())),
        ("top_2_gram", with_run(2, 14), with_run(2, 16)),
        ("top_3_gram", with_run(3, 7), with_run(3, 9)),
        ("top_4_gram", with_run(4, 4), with_run(4, 6)),
        ("repeated_5_grams", with_repeats(5, 9), with_repeats(5, 10)),
        ("repeated_6_grams", with_repeats(6, 6), with_repeats(6, 8)),
        ("repeated_7_grams", with_repeats(7, 5), with_repeats(7, 6)),
        ("repeated_8_grams", with_repeats(8, 4), with_repeats(8, 5)),
        ("repeated_9_grams", with_repeats(9, 3), with_repeats(9, 4)),
        ("repeated_10_grams", with_repeats(10, 2), with_repeats(10, 3)),
    ];
    for (rule, passes, breaks) in cases {
        assert_eq!(reason(Job::new(), &passes), None, "{rule}");
        assert_eq!(reason(Job::new(), &breaks).as_deref(), Some(rule));
    }
}

#[test]
fn rules_can_be_left_out_and_stop_words_chosen() {
    let german = format!("Über {}und", words(0..98, " "));
    assert_eq!(reason(Job::new(), &german).as_deref(), Some("stop_words"));
    assert_eq!(reason(Job::new().parameter("stop_words", "und, über"), &german), None);
    assert_eq!(reason(Job::new().parameter("skip", "stop_words,too_few_words"), ""), None);

    let job = Job::new().parameter("skip", "stop").input([Document { text: "", rest: Rest::default() }]);
    let error = job.pipeline(quality).err().unwrap();
    assert!(format!("{error:#}").contains("`stop` is none of the rules"), "{error:#}");
}
