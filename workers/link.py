"""A worker's end of the connection: one message out at a time, repeated until it is answered."""

import logging
from time import monotonic

import msgspec
import zmq
from zmq.utils.monitor import recv_monitor_message

from rhomill.host import messages
from rhomill.host.errors import RhomillError
from rhomill.host.messages import FromWorker, Hello, Refusal, Reply, Report, Welcome
from rhomill.host.text import printable
from rhomill.host.tickets import Ticket

log = logging.getLogger(__name__)

_RESEND_SECONDS = 3
_SLOW_BYTES_PER_SECOND = 1 << 20  # a large message may still be on its way
_REPEATS_A_CONNECTION = 5  # after a partition, TCP itself may wait two minutes to try again
_HANG_UPS = 3
_FAULTS: dict[int, str] = {
    zmq.EVENT_HANDSHAKE_FAILED_AUTH: "does not know this key, or has revoked it",
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL: "and this worker differ on whether a key is needed",
}


class RefusedError(RhomillError):
    def __init__(self, message: str, is_final: bool = True) -> None:
        super().__init__(message)
        self.is_final = is_final


def dealer(context: "zmq.Context[zmq.Socket[bytes]]", ticket: Ticket) -> "zmq.Socket[bytes]":
    socket = context.socket(zmq.DEALER)
    socket.sndhwm = 2  # repeats of a large message must not pile up
    socket.maxmsgsize = messages.MAX_MESSAGE_BYTES
    socket.reconnect_ivl_max = 1000
    if keys := ticket.keys:
        socket.curve_serverkey = bytes.fromhex(keys.coordinator)
        socket.curve_publickey = bytes.fromhex(keys.public)
        socket.curve_secretkey = bytes.fromhex(keys.secret)
    return socket


class Link:
    def __init__(self, ticket: Ticket) -> None:
        self.address, self._ticket = str(ticket.address), ticket
        self._unanswered: FromWorker | None = None
        self._resend_at, self._hang_ups = 0.0, 0
        self.repeats = 0  # of that message
        self.silence = self._wait = 0.0  # in seconds, which stand still under Ctrl-Z
        self._connect()

    def close(self) -> None:
        self._socket.disable_monitor()
        self._events.close(0)
        self._socket.close(0)

    @property
    def idle(self) -> bool:
        return self._unanswered is None

    def send(self, message: FromWorker) -> None:
        self._unanswered, self.repeats, self.silence = message, 0, 0
        self._transmit()

    def receive(self, timeout: float) -> Welcome | Reply | None:
        """The answer to the last message, if it comes within `timeout` seconds."""
        while self._unanswered and self._socket.poll(int(1000 * timeout)):
            if answer := self._answer_in(self._socket.recv_multipart(), self._unanswered):
                if self.repeats:
                    log.info("The coordinator has answered.")
                self._unanswered, self.repeats = None, 0
                return answer
        while self._events.poll(0):
            self._notice(recv_monitor_message(self._events)["event"])
        if not self.idle and monotonic() > self._resend_at:
            self.repeats, self.silence = self.repeats + 1, self.silence + self._wait
            if self.repeats == 1:
                log.info("Waiting for the coordinator at %s.", self.address)
            if self.repeats % _REPEATS_A_CONNECTION == 0:
                self.close()
                self._connect()
            self._transmit()
        return None

    def _connect(self) -> None:
        self._socket = dealer(zmq.Context.instance(), self._ticket)
        self._events = self._socket.get_monitor_socket(addr=f"inproc://events-{monotonic()}")
        self.is_lost = False  # the last connection has ended or failed
        try:
            self._socket.connect(self.address)
        except zmq.ZMQError as error:
            raise RefusedError(f"cannot connect to {self.address}: {error}.") from error

    def _notice(self, event: int) -> None:
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            self.is_lost, self._hang_ups = False, _HANG_UPS  # it was no matter of keys, then
        elif event == zmq.EVENT_CONNECT_RETRIED:
            self.is_lost = True
        elif event == zmq.EVENT_DISCONNECTED and not self.idle:
            self._transmit()
        elif event in _FAULTS:
            raise RefusedError(f"{self.address} {_FAULTS[event]}. See `rhomill invite --help`.")
        elif event == zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL:
            self._hang_ups += 1  # as at a wrong key, but also at a tunnel that leads nowhere
            if self._hang_ups == _HANG_UPS and self._ticket.keys:
                log.warning("%s hangs up at once. Is the key for this campaign?", self.address)
            elif self._hang_ups == _HANG_UPS:
                self._notice(zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL)

    def _transmit(self) -> None:
        data = messages.encode(self._unanswered)
        on_its_way = len(data) / _SLOW_BYTES_PER_SECOND * min(1 + self.repeats, 16)
        self._wait = _RESEND_SECONDS + on_its_way
        self._resend_at = monotonic() + self._wait
        if self._socket.poll(0, zmq.POLLOUT):
            self._socket.send_multipart([messages.PROTOCOL, data])

    def _answer_in(self, frames: list[bytes], sent: FromWorker) -> Welcome | Reply | None:
        """None if they answer an earlier message."""
        if frames[0] != messages.PROTOCOL:
            raise RefusedError(
                f"{self.address} speaks {frames[0][:40]!r} and this worker "
                f"{messages.PROTOCOL!r}. Use the same release of rhomill on both."
            )
        try:
            answer = messages.decode_from_coordinator(frames[-1])
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise RhomillError(f"{self.address} sent a malformed message: {error}.") from error
        if isinstance(answer, Refusal):
            if answer.worker not in (None, sent.worker):
                return None
            self._unanswered, reason = None, printable(answer.reason)
            raise RefusedError(f"{self.address} refused this worker: {reason}", answer.is_final)
        if isinstance(answer, Welcome):
            return answer if isinstance(sent, Hello) else None
        expected = sent.worker, sent.sequence if isinstance(sent, Report) else 0
        return answer if (answer.worker, answer.sequence) == expected else None
