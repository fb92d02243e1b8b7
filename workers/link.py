"""A worker's end of the connection: one message out at a time, repeated until it is answered."""

import logging
from time import monotonic

import msgspec
import zmq

from rhomill.host import messages
from rhomill.host.errors import RhomillError
from rhomill.host.messages import FromWorker, Refusal, Reply, Report, Welcome

log = logging.getLogger(__name__)

RESEND_SECONDS = 3
_SLOW_BYTES_PER_SECOND = 1 << 20  # a large message may still be on its way


class Link:
    def __init__(self, address: str) -> None:
        self.address = address
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.setsockopt(zmq.SNDHWM, 2)  # repeats of a large message must not pile up
        self._socket.setsockopt(zmq.MAXMSGSIZE, messages.MAX_MESSAGE_BYTES)
        self._socket.connect(address)
        self._unanswered: FromWorker | None = None
        self._resend_at = 0.0
        self.repeats = 0  # of that message; unlike a clock, this stands still under Ctrl-Z

    def close(self) -> None:
        self._socket.close()

    @property
    def idle(self) -> bool:
        return self._unanswered is None

    def send(self, message: FromWorker) -> None:
        assert self.idle
        self._unanswered, self.repeats = message, 0
        self._transmit()

    def receive(self, timeout: float) -> Welcome | Reply | None:
        """The answer to the last message, if it comes within `timeout` seconds."""
        while not self.idle and self._socket.poll(int(1000 * timeout)):
            answer = self._decode(self._socket.recv_multipart())
            expected = self._unanswered.sequence if isinstance(self._unanswered, Report) else None
            if expected == (answer.sequence if isinstance(answer, Reply) else None):
                self._unanswered, self.repeats = None, 0
                return answer
        if not self.idle and monotonic() > self._resend_at:
            self.repeats += 1
            if self.repeats == 1:
                log.info("Waiting for the coordinator at %s.", self.address)
            self._transmit()
        return None

    def _transmit(self) -> None:
        data = messages.encode(self._unanswered)
        self._resend_at = monotonic() + RESEND_SECONDS + len(data) / _SLOW_BYTES_PER_SECOND
        if self._socket.poll(0, zmq.POLLOUT):
            self._socket.send_multipart([messages.PROTOCOL, data])

    def _decode(self, frames: list[bytes]) -> Welcome | Reply:
        if frames[0] != messages.PROTOCOL:
            raise RhomillError(
                f"{self.address} speaks {frames[0][:40]!r} and this worker "
                f"{messages.PROTOCOL!r}. Use the same release of rhomill on both."
            )
        try:
            answer = messages.decode_from_coordinator(frames[-1])
        except msgspec.DecodeError as error:
            raise RhomillError(f"{self.address} sent a malformed message: {error}.") from error
        if isinstance(answer, Refusal):
            raise RhomillError(f"{self.address} refused this worker: {answer.reason}")
        return answer
