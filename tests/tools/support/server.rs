//! A web server on loopback that serves a folder, and misbehaves on request.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Status(u16),
    Redirect,
    Stall,
    /// Half the body, with the whole length announced.
    CutBody,
    /// Half the file, as if that were all.
    CutFile,
    Html,
    /// The file from the folder `stale` beside the served one, as from a cache.
    Stale,
    /// Announces two gibibytes, and sends none.
    Huge,
    /// Says 403 for 404, as an object store may.
    DeniesMissing,
    /// Packs it with gzip once more.
    Encoded,
}

#[derive(Default)]
struct Shared {
    /// The end of a path, its fault, and how often it is still to happen.
    faults: Vec<(&'static str, Fault, usize)>,
    requests: Vec<String>,
}

pub struct Server {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
}

impl Server {
    pub fn new(folder: PathBuf) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server {
            url: format!("http://{}", listener.local_addr().unwrap()),
            shared: Arc::default(),
        };
        let shared = server.shared.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (folder, shared) = (folder.clone(), shared.clone());
                std::thread::spawn(move || answer(stream, &folder, &shared));
            }
        });
        server
    }

    /// Replaces any earlier fault, and forgets the requests so far.
    pub fn fail(&self, path_end: &'static str, fault: Fault, times: usize) {
        *self.shared.lock().unwrap() =
            Shared { faults: vec![(path_end, fault, times)], requests: Vec::new() };
    }

    pub fn mend(&self) {
        *self.shared.lock().unwrap() = Shared::default();
    }

    /// How many requests had `text` in their head, which begins with the status of the answer.
    pub fn count(&self, text: &str) -> usize {
        self.shared.lock().unwrap().requests.iter().filter(|request| request.contains(text)).count()
    }
}

fn answer(mut stream: TcpStream, folder: &Path, shared: &Mutex<Shared>) -> Option<()> {
    let head: Vec<String> = BufReader::new(&stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let path = head.first()?.split(' ').nth(1)?;
    let fault = {
        let mut shared = shared.lock().unwrap();
        let due =
            shared.faults.iter_mut().find(|(end, _, times)| path.ends_with(end) && *times > 0);
        due.map(|(_, fault, times)| {
            *times -= 1;
            *fault
        })
    };
    let stale = folder.with_file_name("stale");
    let folder = if matches!(fault, Some(Fault::Stale)) { &stale } else { folder };
    let file =
        std::fs::read(folder.join(path.trim_start_matches("/moved").trim_start_matches('/')));
    let (mut status, mut body) = file.map_or((404, Vec::new()), |body| (200, body));
    let (mut announced, mut encoding) = (None, "");
    match fault {
        Some(Fault::Status(code)) => (status, body) = (code, Vec::new()),
        Some(Fault::Redirect) => (status, body) = (302, Vec::new()),
        Some(Fault::Html) => {
            (status, body) = (200, b"<!DOCTYPE html>\n<html><body>Sign in</body></html>".into())
        }
        Some(Fault::CutBody | Fault::Stall) => {
            announced = Some(body.len());
            body.truncate(body.len() / 2)
        }
        Some(Fault::CutFile) => body.truncate(body.len() / 2),
        Some(Fault::Huge) => (announced, body) = (Some(2 << 30), Vec::new()),
        Some(Fault::Encoded) => {
            (encoding, body) = ("Content-Encoding: gzip\r\n", super::gzip(body))
        }
        Some(Fault::DeniesMissing) if status == 404 => status = 403,
        Some(Fault::Stale | Fault::DeniesMissing) | None => {}
    }
    let tag = format!("\"{:x}\"", BuildHasherDefault::<DefaultHasher>::new().hash_one(&body));
    if status == 200 && head.contains(&format!("if-none-match: {tag}")) {
        (status, body, announced) = (304, Vec::new(), None);
    }
    shared.lock().unwrap().requests.push(format!("{status} {}", head.join("\n")));
    let length = announced.unwrap_or(body.len());
    let head = format!(
        "HTTP/1.1 {status} X\r\nContent-Length: {length}\r\nETag: {tag}\r\n{encoding}Location: /moved{path}\r\nConnection: close\r\n\r\n"
    );
    stream.write_all(&[head.as_bytes(), &body].concat()).ok()?;
    if matches!(fault, Some(Fault::Stall)) {
        std::thread::sleep(Duration::from_secs(30));
    }
    Some(())
}
