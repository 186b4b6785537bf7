use std::collections::{BTreeMap, HashMap};

pub fn index(text: &str) -> Vec<String> {
    let mut lines: HashMap<&str, Vec<usize>> = HashMap::new();
    for (number, line) in text.lines().enumerate() {
        line.split_whitespace().for_each(|word| lines.entry(word).or_default().push(number));
    }
    let sorted: BTreeMap<_, _> = lines.into_iter().collect();
    sorted.iter().map(|(word, numbers)| format!("{word}: {numbers:?}")).collect()
}
