//! Hears from pages and workers, which can write no file.
//!
//! They connect to a WebSocket on the loopback address: unlike a request, that is not seen by a
//! test's routes or by its wait for the network to go idle.

use std::{
    net::{Ipv4Addr, TcpListener, TcpStream},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use anyhow::{Context, Result};
use tungstenite::handshake::server::{ErrorResponse, Request, Response};

const MAX_BYTES: usize = 64 << 20;

pub(super) struct Listener {
    pub url: String,
    lines: Arc<Mutex<String>>,
}

impl Listener {
    pub fn start() -> Result<Listener> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("could not listen for pages")?;
        // Only our own text knows this path, so no other page on the machine can add events.
        let path = format!("/{:032x}", fastrand::u128(..));
        let listener = Listener { url: format!("ws://{}{path}", socket.local_addr()?), lines: Arc::default() };
        let lines = Arc::clone(&listener.lines);
        thread::spawn(move || {
            for stream in socket.incoming().flatten() {
                let (path, lines) = (path.clone(), Arc::clone(&lines));
                thread::spawn(move || receive(stream, &path, &lines));
            }
        });
        Ok(listener)
    }

    /// All that has come since the last call.
    pub fn take(&self) -> String {
        std::mem::take(&mut self.lines.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

fn receive(stream: TcpStream, path: &str, lines: &Mutex<String>) {
    let check = |request: &Request, response: Response| {
        if request.uri().path() == path { Ok(response) } else { Err(ErrorResponse::new(None)) }
    };
    let Ok(mut socket) = tungstenite::accept_hdr(stream, check) else { return };
    while let Ok(message) = socket.read() {
        let mut lines = lines.lock().unwrap_or_else(PoisonError::into_inner);
        if lines.len() < MAX_BYTES {
            lines.extend([message.to_text().unwrap_or_default(), "\n"]);
        }
    }
}
