//! Hadoop's settings, as `-D` gives them, under their old and new names.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::str::FromStr;

use mrhost_base::error::{Result, error, excerpt, fail, is_misspelling};

/// Each old name that matters here, and its new one.
const RENAMED: [(&str, &str); 31] = [
    ("key.value.separator.in.input.line", "mapreduce.input.keyvaluelinerecordreader.key.value.separator"),
    ("map.input.file", "mapreduce.map.input.file"),
    ("map.output.key.field.separator", "mapreduce.map.output.key.field.separator"),
    ("mapred.cache.archives", "mapreduce.job.cache.archives"),
    ("mapred.cache.files", "mapreduce.job.cache.files"),
    ("mapred.input.dir", "mapreduce.input.fileinputformat.inputdir"),
    ("mapred.job.id", "mapreduce.job.id"),
    ("mapred.job.name", "mapreduce.job.name"),
    ("mapred.line.input.format.linespermap", "mapreduce.input.lineinputformat.linespermap"),
    ("mapred.linerecordreader.maxlength", "mapreduce.input.linerecordreader.line.maxlength"),
    ("mapred.map.child.env", "mapreduce.map.env"),
    ("mapred.map.tasks", "mapreduce.job.maps"),
    ("mapred.mapoutput.key.class", "mapreduce.map.output.key.class"),
    ("mapred.mapoutput.value.class", "mapreduce.map.output.value.class"),
    ("mapred.max.map.failures.percent", "mapreduce.map.failures.maxpercent"),
    ("mapred.max.reduce.failures.percent", "mapreduce.reduce.failures.maxpercent"),
    ("mapred.min.split.size", "mapreduce.input.fileinputformat.split.minsize"),
    ("mapred.output.compress", "mapreduce.output.fileoutputformat.compress"),
    ("mapred.output.compression.codec", "mapreduce.output.fileoutputformat.compress.codec"),
    ("mapred.output.dir", "mapreduce.output.fileoutputformat.outputdir"),
    ("mapred.output.key.comparator.class", "mapreduce.job.output.key.comparator.class"),
    ("mapred.reduce.child.env", "mapreduce.reduce.env"),
    ("mapred.reduce.tasks", "mapreduce.job.reduces"),
    ("mapred.task.id", "mapreduce.task.attempt.id"),
    ("mapred.task.is.map", "mapreduce.task.ismap"),
    ("mapred.task.partition", "mapreduce.task.partition"),
    ("mapred.task.timeout", "mapreduce.task.timeout"),
    ("mapred.text.key.comparator.options", "mapreduce.partition.keycomparator.options"),
    ("mapred.text.key.partitioner.options", "mapreduce.partition.keypartitioner.options"),
    ("mapred.textoutputformat.separator", "mapreduce.output.textoutputformat.separator"),
    ("mapred.tip.id", "mapreduce.task.id"),
];

/// Settings that would change the result, by how their names start, and what to do instead.
const UNSUPPORTED: [(&str, &str); 24] = [
    ("mapred.child.env", "use -cmdenv"),
    ("mapreduce.map.env", "use -cmdenv"),
    ("mapreduce.reduce.env", "use -cmdenv"),
    ("mapreduce.job.cache.files", "use -files"),
    ("mapreduce.job.cache.archives", "use -archives"),
    ("mapreduce.input.fileinputformat.inputdir", "use -input"),
    ("mapreduce.input.linerecordreader.line.maxlength", "mrhost never skips a long line"),
    ("mapreduce.input.multipleinputs.", "a mapper can tell inputs apart by mapreduce_map_input_file"),
    ("mapred.input.dir.formats", "all inputs have one format"),
    ("mapred.input.dir.mappers", "a mapper can tell inputs apart by map_input_file"),
    ("mapreduce.map.failures.maxpercent", "a task that fails always fails the job"),
    ("mapreduce.reduce.failures.maxpercent", "a task that fails always fails the job"),
    ("mapreduce.map.skip.maxrecords", "a task that fails always fails the job"),
    ("mapreduce.reduce.skip.maxgroups", "a task that fails always fails the job"),
    ("mapred.skip.map.max.skip.records", "a task that fails always fails the job"),
    ("mapred.skip.reduce.max.skip.groups", "a task that fails always fails the job"),
    ("mapred.output.value.groupfn.class", "a command finds its groups itself"),
    ("mapreduce.output.fileoutputformat.outputdir", "use -output"),
    ("stream.map.streamprocessor", "use -mapper"),
    ("stream.combine.streamprocessor", "use -combiner"),
    ("stream.reduce.streamprocessor", "use -reducer"),
    ("stream.recordreader.", "commands read lines"),
    ("stream.addenvironment", "use -cmdenv"),
    ("aggregator.descriptor.", "the mapper names each function"),
];

/// Settings that have only one supported value.
const TEXT_ONLY: [&str; 4] =
    ["stream.map.input", "stream.map.output", "stream.reduce.input", "stream.reduce.output"];

/// Settings that only a class reads, and how a job names that class.
const NEEDS_CLASS: [(&str, &str); 3] = [
    (
        "mapreduce.partition.keycomparator.options",
        "-D mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator",
    ),
    ("mapreduce.partition.keypartitioner.options", "-partitioner KeyFieldBasedPartitioner"),
    ("num.key.fields.for.partition", "-partitioner KeyFieldBasedPartitioner"),
];

/// As many as Hadoop replaces in one value.
const MOST_REFERENCES: usize = 20;

#[derive(Default)]
pub struct Configuration {
    /// By their new names.
    settings: BTreeMap<String, String>,
    used: BTreeSet<&'static str>,
}

impl Configuration {
    /// A later setting replaces an earlier one.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let new = new_name(name);
        if let Some((_, instead)) = UNSUPPORTED.iter().find(|(start, _)| new.starts_with(start)) {
            fail!(Call, "the setting {} is not supported; {instead}", excerpt(name));
        }
        if TEXT_ONLY.contains(&name) && !value.eq_ignore_ascii_case("text") {
            fail!(
                Call,
                "the setting {name}={} is not supported; commands read and print text",
                excerpt(value)
            );
        }
        self.settings.insert(new.into(), value.into());
        Ok(())
    }

    /// Replaces each `${NAME}` in a value by that setting, if it has one.
    pub fn expand(&mut self) -> Result<()> {
        let unexpanded = self.settings.clone();
        for (name, value) in &mut self.settings {
            let mut replacements = 0;
            while let Some((place, replacement)) = first_reference(value, &unexpanded) {
                replacements += 1;
                if replacements > MOST_REFERENCES {
                    fail!(
                        Call,
                        "the setting {} refers to more than {MOST_REFERENCES} others, or to itself",
                        excerpt(name)
                    );
                }
                value.replace_range(place, replacement);
            }
        }
        Ok(())
    }

    pub fn text(&mut self, name: &'static str) -> Option<String> {
        self.used.insert(name);
        self.settings.get(name).cloned()
    }

    /// A tab, unless it is set.
    pub fn separator(&mut self, name: &'static str) -> Result<String> {
        match self.text(name) {
            Some(separator) if separator.is_empty() => fail!(Call, "{} is empty", both_names(name)),
            separator => Ok(separator.unwrap_or("\t".into())),
        }
    }

    pub fn number<N: FromStr>(&mut self, name: &'static str) -> Result<Option<N>> {
        self.parsed(name, "a whole number, from 0 up")
    }

    pub fn switch(&mut self, name: &'static str) -> Result<Option<bool>> {
        self.parsed(name, "true or false")
    }

    fn parsed<T: FromStr>(&mut self, name: &'static str, expected: &str) -> Result<Option<T>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let value = text.trim().to_lowercase().parse();
        value
            .map(Some)
            .map_err(|_| error!(Call, "{} must be {expected}, not `{}`", both_names(name), excerpt(text)))
    }

    /// The settings that nothing has asked for. Fails if one of them would bring Java code into the job.
    pub fn unused(&self) -> Result<Vec<String>> {
        let unused = self.settings.iter().filter(|(name, _)| !self.used.contains(name.as_str()));
        let mut names = Vec::new();
        for (name, value) in unused {
            let is_the_jobs =
                ["mapred.", "mapreduce.", "stream."].iter().any(|start| name.starts_with(start));
            let is_harmless = value == "org.apache.hadoop.io.Text" || name.contains("committer");
            if is_the_jobs && name.ends_with(".class") && !is_harmless {
                fail!(Call, "the setting {} is not supported, since mrhost runs no Java", both_names(name));
            }
            names.push(name.clone());
        }
        Ok(names)
    }

    /// A warning, if an unused setting was probably meant to count. Hadoop would ignore it too.
    pub fn doubt(&self, name: &str) -> Option<String> {
        if let Some((_, class)) = NEEDS_CLASS.iter().find(|(setting, _)| *setting == name) {
            return Some(format!("the setting {} has no effect without {class}", both_names(name)));
        }
        let mut known = self.used.iter().copied().chain(RENAMED.iter().flat_map(|&(old, new)| [old, new]));
        let meant = known.find(|known| is_misspelling(name, known))?;
        Some(format!("the setting {} has no effect; did you mean {meant}?", excerpt(name)))
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        self.settings.iter().flat_map(|(name, value)| as_variables(name, value)).collect()
    }
}

fn first_reference<'s>(
    value: &str,
    settings: &'s BTreeMap<String, String>,
) -> Option<(Range<usize>, &'s str)> {
    value.match_indices("${").find_map(|(start, _)| {
        let (name, _) = value[start + 2..].split_once('}')?;
        Some((start..start + name.len() + 3, settings.get(new_name(name))?.as_str()))
    })
}

fn new_name(name: &str) -> &str {
    RENAMED.iter().find(|(old, _)| *old == name).map_or(name, |(_, new)| new)
}

fn old_name(new: &str) -> Option<&'static str> {
    RENAMED.iter().find(|(_, known)| *known == new).map(|(old, _)| *old)
}

/// A setting's name for a message, whichever one the user wrote.
pub fn both_names(name: &str) -> String {
    old_name(name).map_or_else(|| excerpt(name), |old| format!("{name} ({old})"))
}

/// How a command sees a setting: under both its names, with `_` for all but letters and digits.
pub fn as_variables(name: &str, value: &str) -> impl Iterator<Item = (String, String)> {
    let names = std::iter::once(name).chain(old_name(name));
    names.map(|name| (name.replace(|character: char| !character.is_ascii_alphanumeric(), "_"), value.into()))
}
