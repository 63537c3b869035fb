//! What stands in front of Node's own calls changes their timing, and nothing else.

mod common;

use common::Project;

const SERVER: &str = "const net = require('node:net'), { once } = require('node:events');
const serve = async (server) => (await once(server.listen(0, '127.0.0.1'), 'listening'), server.address().port);
const echo = () => require('node:http').createServer(async (request, response) => response.end(`${request.url} ${request.headers.a} ${await request.toArray()}`));
const finish = (...values) => (console.log(...values), process.exit());
(async () => {\n";

/// `body` prints `expected` by itself, and under each pin, whose lines count from its own first.
#[track_caller]
fn prints(expected: &str, pins: &[(usize, &str)], body: &str) {
    let project = Project::new(&[("package.json", "{}"), ("a.test.js", &format!("{SERVER}{body}\n}})();\n"))]);
    assert_eq!(project.shell("node a.test.js").exits(0).stdout.trim(), expected);
    for (line, pin) in pins {
        let site = format!("a.test.js:{}:1{pin}", line + SERVER.lines().count());
        let command = "test \"$(node a.test.js)\" = \"$EXPECTED\"";
        let mut job = project.command(common::BINARY);
        job.args(["test", "--runs", "1", "--site", &site, "--cmd", command]).env("EXPECTED", expected);
        common::Ran::of(&mut job).exits(0);
    }
}

#[test]
fn a_late_request_keeps_its_address_headers_and_body() {
    let body = "const url = new URL(`http://127.0.0.1:${await serve(echo())}/old`), init = { method: 'PUT', headers: { a: 'old' }, body: Buffer.from('old') };
const answer = fetch(url, init);
url.pathname = '/new'; init.headers.a = 'new'; init.body.write('new');
finish(await (await answer).text());";
    prints("/old old old", &[(2, "@start=50")], body);
}

#[test]
fn a_request_that_is_aborted_before_its_late_answer_fails() {
    let body = "const stop = new AbortController(), port = await serve(echo());
const answer = fetch(`http://127.0.0.1:${port}`, { signal: stop.signal }).then(() => stop.signal.aborted, () => false);
setTimeout(() => stop.abort(), 700);
finish(await answer);";
    prints("false", &[(2, "@finish=1500")], body);
}

#[test]
fn an_agent_takes_a_late_request_at_once() {
    let body = "const http = require('node:http'), agent = new http.Agent(), port = await serve(echo());
const request = http.get({ port, host: '127.0.0.1', agent }), taken = Object.keys(agent.sockets).length;
await once(request, 'response');
finish(taken);";
    prints("1", &[(2, "@start=50")], body);
}

#[test]
fn what_was_written_before_a_socket_is_destroyed_arrives_as_it_was() {
    let body = "const socket = net.connect(await serve(net.createServer(async (peer) => finish((await peer.toArray()).join('')))), '127.0.0.1');
await once(socket, 'connect');
const bytes = Buffer.from('b'); socket.write('a'); socket.write(bytes); bytes.fill('x'); socket.write('c'); socket.destroy();";
    prints("abc", &[(3, "@late-write=50")], body);
}

#[test]
fn a_chunk_that_is_pushed_by_hand_is_there_at_once() {
    let body = "const socket = net.connect(await serve(net.createServer((peer) => peer.write('x'))), '127.0.0.1');
await once(socket, 'data');
socket.pause().push(Buffer.alloc(3000));
finish(socket.read().length);";
    prints("3000", &[(1, "@finish=50"), (1, "@merge=50")], body);
}

#[test]
fn a_child_whose_exit_is_late_still_takes_a_signal() {
    let body = "const child = require('node:child_process').spawn('true', { stdio: 'ignore' });
setTimeout(() => finish(child.exitCode !== null || child.kill()), 500);";
    prints("true", &[(1, "@finish=1500")], body);
}

#[test]
fn formats_and_marks_show_the_moved_time() {
    let body = "const format = new Intl.DateTimeFormat('en', { timeStyle: 'short' }), first = Date.now();
const before = format.format(Date.now()), shown = format.format(), after = format.format(Date.now());
finish([before, after].includes(shown), performance.mark('a').startTime <= performance.now());";
    prints("true true", &[(2, "@new-day=1")], body);
}

#[test]
fn the_date_moves_while_a_loop_watches_the_uptime() {
    let test = "require('node:test')('takes time', () => {
  const start = Date.now(), end = process.uptime() + 0.02;
  while (process.uptime() < end);
  require('node:assert').ok(Date.now() > start);
});";
    let project = Project::new(&[("package.json", "{}"), ("a.test.js", test)]);
    project.run(&["test", "--seed", "1", "--runs", "1", "--fail-on", "any", "--cmd", "node --test"]).exits(0);
}
