"""Frames of bytes on a serial line: 8N1 with SLIP around it. `tick` pulses four times a bit."""

from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value

from rhomill.fpga_bitstreams.protocol import END, ESCAPE, ESCAPED_END, ESCAPED_ESCAPE, TICKS_A_BIT


class Incoming(NamedTuple):
    byte: Value
    valid: Value  # a pulse
    end: Value  # likewise, after a frame


class Outgoing(NamedTuple):
    """A pulse on `send` or `end` is taken whenever `idle`."""

    byte: Value
    send: Value
    end: Value
    idle: Value


def receiver(m: Module, line: Value, tick: Value) -> Incoming:
    raw, arrived = _receive_byte(m, line, tick)
    frames, escaped = Incoming(Signal(8), Signal(), Signal()), Signal()
    m.d.sync += [
        frames.valid.eq(arrived & (raw != END) & (raw != ESCAPE)),
        frames.end.eq(arrived & (raw == END)),
    ]
    with m.If(arrived):
        m.d.sync += escaped.eq(raw == ESCAPE)
        m.d.sync += frames.byte.eq(Mux(escaped, Mux(raw == ESCAPED_END, END, ESCAPE), raw))
    return frames


def _receive_byte(m: Module, line: Value, tick: Value) -> tuple[Value, Value]:
    bits, arrived, active = Signal(10), Signal(), Signal()
    phase = Signal(range(TICKS_A_BIT))
    m.d.sync += arrived.eq(0)
    with m.If(tick & ~active & ~line):
        m.d.sync += [active.eq(1), phase.eq(0), bits.eq(-1)]
    with m.If(tick & active):
        m.d.sync += phase.eq(phase + 1)
        with m.If(phase == 0):  # a quarter to a half of the way into a bit
            m.d.sync += bits.eq(Cat(bits[1:], line))
            with m.If(~bits[1] | bits.all() & line):  # the stop bit, or no start bit after all
                m.d.sync += [active.eq(0), arrived.eq(~bits[1] & line)]
    return bits[1:9], arrived


def transmitter(m: Module, line: Value, tick: Value) -> Outgoing:
    frames = Outgoing(Signal(8), Signal(), Signal(), Signal())
    bits, phase = Signal(11), Signal(range(TICKS_A_BIT))  # a last 1 marks the end of the bits
    sending, waiting, escaping = Signal(), Signal(), Signal()
    raw, second = Signal(8), Signal(8)
    m.d.comb += frames.idle.eq(~waiting)

    with m.If(tick):
        m.d.sync += phase.eq(phase + 1)
    with m.If(tick & (phase == 0) & sending):
        m.d.sync += [line.eq(bits[0]), bits.eq(bits[1:]), sending.eq(bits[2:].any())]
    with m.If(waiting & ~sending):
        m.d.sync += [bits.eq(Cat(0, raw, 1, 1)), sending.eq(1)]
        m.d.sync += [raw.eq(second), waiting.eq(escaping), escaping.eq(0)]
    with m.If(frames.send):
        special = (frames.byte == END) | (frames.byte == ESCAPE)
        m.d.sync += [raw.eq(Mux(special, ESCAPE, frames.byte)), escaping.eq(special)]
        m.d.sync += [second.eq(Mux(frames.byte == END, ESCAPED_END, ESCAPED_ESCAPE)), waiting.eq(1)]
    with m.If(frames.end):
        m.d.sync += [raw.eq(END), waiting.eq(1)]
    return frames
