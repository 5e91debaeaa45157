//! Mutates text by words and lines, which keeps far more of it readable than mutating bytes does.

use std::ops::Range;
use std::sync::Mutex;

use passwright::testgen::Dice;

/// Words of earlier inputs, so that a keyword of one file reaches the others.
static MET: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
const MOST_MET: usize = 4096;

const EXTREMES: &[&str] = &[
    "0",
    "1",
    "-1",
    "255",
    "65536",
    "8388608",
    "2147483647",
    "4294967295",
    "18446744073709551615",
];

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.%@!#$-".contains(&byte)
}

/// Where the runs of bytes that `belong` are.
fn runs(text: &[u8], belong: fn(u8) -> bool) -> Vec<Range<usize>> {
    let mut end = 0;
    let ranges = text.chunk_by(|&one, &next| belong(one) == belong(next)).map(|run| {
        end += run.len();
        end - run.len()..end
    });
    ranges.filter(|range| belong(text[range.start])).collect()
}

/// A libFuzzer mutator: edits `data[..size]` and returns its new size, which is at most `most`.
pub fn mutate_text(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut dice = Dice::seeded(seed.into());
    let mut text = data[..size].to_vec();
    let by_lines = dice.chance(25);
    let pieces = runs(&text, if by_lines { |byte| byte != b'\n' } else { is_word_byte });
    if pieces.is_empty() || dice.chance(30) {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    }
    let [at, from] = [(); 2].map(|()| pieces[dice.below(pieces.len())].clone());
    let mut new = text[from].to_vec();
    if !by_lines {
        let mut met = MET.lock().expect("one thread mutates");
        met.push(new.clone());
        let other = dice.below(met.len());
        match dice.below(8) {
            0..=2 => new.clone_from(&met[other]),
            3 => {
                let prefix = text[at.clone()].iter().take_while(|byte| !byte.is_ascii_digit());
                new = prefix.copied().chain(dice.pick(EXTREMES).bytes()).collect();
            }
            _ => {}
        }
        if met.len() > MOST_MET {
            met.swap_remove(other);
        }
    }
    match dice.below(4) {
        0 => new.clear(),
        1 => new.extend([if by_lines { b'\n' } else { b' ' }].iter().chain(&text[at.clone()])),
        _ => {}
    }
    text.splice(at, new);
    text.truncate(most.min(data.len()));
    data[..text.len()].copy_from_slice(&text);
    text.len()
}
