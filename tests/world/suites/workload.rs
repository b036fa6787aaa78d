// Prints one line for each way in which a Rust program uses the system allocator.
use std::collections::{BTreeMap, HashMap};
use std::sync::{mpsc, Arc, Mutex};
use std::{panic, process::Command, thread};

fn text(number: usize) -> String {
    number.to_string().repeat(1 + number % 23)
}

fn weigh(text: &str) -> usize {
    text.bytes().map(usize::from).sum()
}

// A hash table's pointer is to its control bytes, in the middle of its block.
fn tables() -> usize {
    let mut groups: HashMap<usize, BTreeMap<String, usize>> = HashMap::new();
    for number in 0..300_000 {
        let group = groups.entry(number * 7919 % 5003).or_default();
        if group.len() == 20 {
            group.clear();
        }
        group.insert(text(number), number);
    }
    groups.values().flatten().map(|(key, value)| weigh(key) + value).sum()
}

fn channels() -> usize {
    let (sender, receiver) = mpsc::sync_channel(1000);
    let total = Arc::new(Mutex::new(0));
    for first in 0..4 {
        let (sender, total) = (sender.clone(), Arc::clone(&total));
        thread::spawn(move || {
            for number in (first..100_000).step_by(4) {
                *total.lock().unwrap() += number;
                sender.send(text(number)).unwrap();
            }
        });
    }
    drop(sender);
    let received: usize = receiver.iter().map(|message| weigh(&message)).sum();
    let sent = *total.lock().unwrap();
    received + sent
}

fn aligned() -> usize {
    #[repr(align(4096))]
    struct Page(usize);
    let mut pages = Vec::new();
    for number in 0..5000 {
        pages.push(Page(number));
        assert_eq!(pages.as_ptr() as usize % 4096, 0);
    }
    pages.iter().map(|page| page.0).sum()
}

fn zeroed() -> usize {
    let count_zeros = |kilobytes: usize| {
        let mut bytes = vec![0u8; kilobytes << 10];
        let zeros = bytes.iter().filter(|&&byte| byte == 0).count();
        bytes.fill(0xff);
        zeros + weigh(&String::from_utf8_lossy(&bytes[..100]))
    };
    (1..400).map(count_zeros).sum()
}

fn unwinding() -> usize {
    let caught = |number| panic::catch_unwind(|| panic::resume_unwind(Box::new(text(number))));
    (0..5000).map(|n| weigh(caught(n).unwrap_err().downcast_ref::<String>().unwrap())).sum()
}

fn children() -> usize {
    let echo = |number| Command::new("echo").arg(text(number)).output().unwrap().stdout;
    (0..20).map(|number| weigh(&String::from_utf8(echo(number)).unwrap())).sum()
}

fn main() {
    println!("tables {}", tables());
    println!("channels {}", channels());
    println!("aligned {}", aligned());
    println!("zeroed {}", zeroed());
    println!("unwinding {}", unwinding());
    println!("children {}", children());
}
