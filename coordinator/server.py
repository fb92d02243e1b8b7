"""The coordinator's socket."""

import msgspec
import zmq

from rhomill.coordinator.roster import Roster
from rhomill.host import messages
from rhomill.host.errors import BadInputError
from rhomill.host.messages import FromCoordinator, FromWorker, Refusal

_MESSAGES_A_COMMIT = 64


class Server:
    def __init__(self, address: str) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.ROUTER)
        self._socket.setsockopt(zmq.LINGER, 1000)  # for the last acknowledgements
        self._socket.setsockopt(zmq.MAXMSGSIZE, messages.MAX_MESSAGE_BYTES)
        try:
            self._socket.bind(messages.loopback_address(address))
        except zmq.ZMQError as error:
            raise BadInputError(
                f"cannot listen on {address}: {zmq.strerror(error.errno or 0)}."
            ) from error
        self.address: str = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def close(self) -> None:
        self._socket.close()

    def serve(self, roster: Roster, timeout: float) -> None:
        """Answer whatever arrives within `timeout` seconds, with one commit for all of it."""
        peers: list[bytes] = []
        batch: list[FromWorker] = []
        for count in range(_MESSAGES_A_COMMIT):
            if not self._socket.poll(0 if count else int(1000 * timeout)):
                break
            peer, *frames = self._socket.recv_multipart()
            if frames[0] != messages.PROTOCOL:
                self._send(peer, Refusal("it speaks another protocol."))
                continue
            try:
                batch.append(messages.decode_from_worker(frames[-1]))
                peers.append(peer)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                self._send(peer, Refusal(f"its message is malformed: {error}."))
        if batch:
            for peer, answer in zip(peers, roster.answer_all(batch), strict=True):
                self._send(peer, answer)

    def _send(self, peer: bytes, answer: FromCoordinator) -> None:
        # ZeroMQ drops this if the peer has gone. If it comes back, it will ask again.
        self._socket.send_multipart([peer, messages.PROTOCOL, messages.encode(answer)])
