"""Turns the host's frames into accesses to cores, and answers each frame that arrives whole."""

from typing import NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.lib.crc import Processor
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC

from rhomill.fpga_bitstreams.bus import ACCESS_CYCLES
from rhomill.fpga_bitstreams.protocol import FRAME_WORDS
from rhomill.fpga_bitstreams.registers import Ram, delayed
from rhomill.fpga_bitstreams.uart import Incoming, Outgoing

_HEADER_WORDS = 2
_WRITE_CYCLE = 6  # by when the data have reached every core


class Access(NamedTuple):
    core: Value
    address: Value
    data: Value
    write: Value
    reply: Value


class _Request(NamedTuple):
    arrived: Value  # a pulse, if the checksum holds
    header: Value  # the tag, the core and the address
    count: Value
    is_write: Value
    data: Ram


def shell(m: Module, incoming: Incoming, outgoing: Outgoing) -> Access:
    """A request with the tag of the one before is a repeat: it is answered, and writes nothing."""
    listening, is_repeat, is_last, tag = Signal(), Signal(), Signal(), Signal(8)
    request = _collect(m, incoming, listening)
    left, place = Signal.like(request.count), Signal(range(2 * FRAME_WORDS))
    access = Access(Signal(8), Signal(16), request.data.read(place), Signal(), Signal(32))
    cycle, word, unsent = Signal(range(ACCESS_CYCLES)), Signal(32), Signal(4)
    m.submodules += (checksum := _checksum())
    more = delayed(m, left != 0)
    pulses = outgoing.send, outgoing.end, access.write
    m.d.sync += [pulse.eq(0) for pulse in pulses]
    m.d.comb += [
        checksum.start.eq(request.arrived),
        checksum.data.eq(outgoing.byte),
        checksum.valid.eq(outgoing.send),
    ]
    ready = outgoing.idle & ~outgoing.send & ~outgoing.end

    with m.FSM():
        with m.State("listen"):
            m.d.comb += listening.eq(1)
            with m.If(request.arrived):
                m.d.sync += [
                    Cat(tag, access.core, access.address).eq(request.header),
                    is_repeat.eq(tag == request.header[:8]),
                    left.eq(request.count),
                    place.eq(_HEADER_WORDS),
                    word.eq(request.header),
                    unsent.eq(-1),
                    is_last.eq(0),
                    outgoing.end.eq(1),  # which ends any noise that the host has heard
                ]
                m.next = "send"
        with m.State("send"), m.If(ready):
            with m.If(unsent[0]):
                m.d.sync += [outgoing.byte.eq(word), outgoing.send.eq(1)]
                m.d.sync += [word.eq(word[8:]), unsent.eq(unsent[1:])]
            with m.Elif(is_last):
                m.d.sync += outgoing.end.eq(1)
                m.next = "listen"
            with m.Elif(more):
                m.d.sync += left.eq(left - 1)
                m.next = "access"
            with m.Else():
                m.d.sync += [word.eq(checksum.crc), unsent.eq(-1), is_last.eq(1)]
        with m.State("access"):
            m.d.sync += cycle.eq(cycle + 1)
            m.d.sync += access.write.eq((cycle == _WRITE_CYCLE) & request.is_write & ~is_repeat)
            with m.If(cycle == ACCESS_CYCLES - 1):
                m.d.sync += [word.eq(access.reply), unsent.eq((~request.is_write).replicate(4))]
                m.d.sync += [access.address.eq(access.address + 1), place.eq(place + 1)]
                m.next = "send"
    return access


def _collect(m: Module, incoming: Incoming, listening: Value) -> _Request:
    """Nothing is acted on before its checksum, so a frame waits in RAM."""
    request = _Request(
        Signal(), Signal(32), Signal(range(FRAME_WORDS + 1)), Signal(), Ram(m, 32, 2 * FRAME_WORDS)
    )
    word, length = Signal(32), Signal(range(8 * FRAME_WORDS))
    m.submodules += (checksum := _checksum())
    taken = delayed(m, incoming.valid & listening)
    m.d.comb += [
        checksum.start.eq(incoming.end),
        checksum.data.eq(incoming.byte),
        checksum.valid.eq(taken),
    ]
    with m.If(taken):
        m.d.sync += [word.eq(Cat(word[8:], incoming.byte)), length.eq(length + 1)]
    with m.If(incoming.end):
        m.d.sync += length.eq(0)

    place, whole = delayed(m, length[2:]), delayed(m, taken & length[:2].all())
    request.data.write(place, word, whole)
    with m.If(whole & delayed(m, length[2:] == 0)):
        m.d.sync += request.header.eq(word)
    with m.If(whole & delayed(m, length[2:] == 1)):
        m.d.sync += [request.count.eq(word), request.is_write.eq(word[16])]
    sound = delayed(m, checksum.match_detected) & delayed(m, length[2:] > _HEADER_WORDS)
    m.d.sync += request.arrived.eq(incoming.end & sound)
    return request


def _checksum() -> Processor:
    """The CRC of zlib, a byte at a time."""
    return CRC32_ISO_HDLC(data_width=8).create()
