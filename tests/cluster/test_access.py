"""Keys, and the limits on messages, against a real coordinator."""

import codecs
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random

import pytest
import zmq
from msgspec import structs

from rhomill.coordinator.keyring import Keyring
from rhomill.coordinator.server import MESSAGES_A_SECOND
from rhomill.host import messages
from rhomill.host.messages import PROTOCOL, Hello, Refusal, Report, Welcome
from rhomill.host.rho.units import RhoRequest, Walked
from rhomill.host.tickets import Ticket, read_ticket
from rhomill.workers.link import Link, RefusedError, dealer
from tests.commands import children, join_address, query, rhomill, wait_until
from tests.rho.problems import LONG, plan_of, wait_for

SERVE = ("serve", LONG, "--db", "run.db", "--listen")
HELLO = messages.encode(Hello(1, "test"))


@contextmanager
def connected(ticket):
    with zmq.Context() as context, dealer(context, ticket) as socket:
        socket.linger, socket.rcvtimeo, socket.sndhwm = 0, 30_000, 0
        socket.connect(ticket.address)
        yield socket


def ask(socket, *frames):
    socket.send_multipart(frames)
    return messages.decode_from_coordinator(socket.recv_multipart()[-1])


def on_loopback(address):
    return f"tcp://127.0.0.1:{address.rpartition(':')[2]}"


def test_only_invited_workers_get_in_until_they_are_revoked(start):
    server = start(*SERVE, "tcp://*:*")
    address = on_loopback(join_address(server))
    rhomill("invite", "run.db", "Alice", "--out", "a.key", "--address", address)
    assert Path("a.key").stat().st_mode & 0o077 == 0
    assert "has a key already" in rhomill("invite", "run.db", "alice", status=2).stderr
    keys, strangers = read_ticket(Path("a.key")).keys, Keyring(Path("other.db")).own_keys()
    assert not any(keys.secret in p.read_text() for p in Path("run.db.keys").rglob("*.key"))

    for forged in (None, strangers, structs.replace(strangers, coordinator=keys.coordinator)):
        with connected(Ticket(address, forged)) as socket:
            socket.send_multipart([PROTOCOL, HELLO])
            assert not socket.poll(500)
    assert "whether a key is needed" in rhomill("work", address, status=1).stderr
    assert query("run.db", "SELECT * FROM workers") == []

    Path("a.key").write_bytes(codecs.BOM_UTF8 + Path("a.key").read_bytes().replace(b"\n", b"\r\n"))
    worker = start("work", "a.key", "--device", "cpu", "--threads", 1)
    wait_for(lambda status: status.steps)
    assert query("run.db", "SELECT 1 FROM workers WHERE invitation = 'alice' AND present")
    rhomill("revoke", "run.db", "alice")
    assert "revoked" in worker.communicate(timeout=60)[1]
    assert worker.returncode == 1
    assert "revoked" in rhomill("work", address, "--key", "a.key", status=1).stderr
    assert not query("run.db", "SELECT 1 FROM workers WHERE invitation = 'alice' AND present")


def test_run_on_one_machine_is_closed_to_its_other_users(start):
    run = start("rho", LONG, "--db", "run.db", "--device", "cpu", "--threads", 1)
    wait_for(lambda status: status.steps)
    [worker] = children(run)
    assert Path(f"/proc/{worker}/cmdline").read_bytes().endswith(b"process\0")
    sockets = {link.readlink().name for link in Path(f"/proc/{run.pid}/fd").iterdir()}
    table = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in table if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    assert [place[:8] for place in listening] == ["0100007F"] * 2  # its workers', and the page
    for place in listening:
        with connected(Ticket(f"tcp://127.0.0.1:{int(place[9:], 16)}", None)) as socket:
            socket.send_multipart([PROTOCOL, HELLO])
            assert not socket.poll(500)
    assert not Path("run.db.keys").exists()


def test_strange_oversized_and_hasty_messages_leave_the_coordinator_running(start):
    server = start(*SERVE, "tcp://127.0.0.1:*")
    ticket, random = Ticket(join_address(server), None), Random(0)
    with connected(ticket) as socket:
        assert "rhomill/0" in ask(socket, b"rhomill/0", HELLO).reason
        too_many = messages.encode(Report(1, 1, [Walked(0, b"")] * (messages.MAX_RESULTS + 1)))
        for frames in [b""], [PROTOCOL], [PROTOCOL, b"\x91" * 10**5], [PROTOCOL, too_many]:
            assert isinstance(ask(socket, *frames), Refusal)
        for worker in range(10, 310):
            ask(socket, PROTOCOL, messages.encode(Hello(worker, "test")))
            report = Report(worker, 1, [Walked(5, b"", 1)], RhoRequest(9, 9, 9, True), 3)
            data = bytearray(messages.encode(report))
            data[random.randrange(len(data))] = random.randrange(256)
            ask(socket, PROTOCOL, data)
        socket.send_multipart([PROTOCOL, bytes(messages.MAX_MESSAGE_BYTES + 1)])
        assert not socket.poll(500)
    with connected(ticket) as socket:
        for _ in range(10 * MESSAGES_A_SECOND):
            socket.send_multipart([PROTOCOL, b""])
        assert "sends too fast" in next(
            line for line in server.stderr if "fast" in line or not line
        )
    with connected(ticket) as socket:
        welcome = ask(socket, PROTOCOL, HELLO)
    assert isinstance(welcome, Welcome)
    assert welcome.setup == plan_of(LONG).setup


def test_worker_of_another_protocol_is_told_so(start, monkeypatch):
    ticket = Ticket(join_address(start(*SERVE, "tcp://127.0.0.1:*")), None)
    monkeypatch.setattr(messages, "PROTOCOL", b"rhomill/2")
    with closing(Link(ticket)) as link:
        link.send(Hello(1, "test"))
        with pytest.raises(RefusedError, match=r"rhomill/1.*rhomill/2.*same release"):
            wait_until(lambda: link.receive(1))
