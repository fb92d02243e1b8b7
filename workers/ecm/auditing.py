"""Answers to audits: one curve's stage 1, or a chunk sifted afresh."""

from gmpy2 import mpz
from msgspec import msgpack

from rhomill.host.audits import Question
from rhomill.host.ecm.peeling import decimal
from rhomill.host.ecm.units import FACTOR_ANSWER, RunCurves, Sift
from rhomill.workers.ecm.batch import Batch
from rhomill.workers.ecm.mill import Mill
from rhomill.workers.ecm.sift_units import Sifting
from rhomill.workers.ecm.steps import Steps


def answer(mill: Mill, question: Question) -> Steps[bytes]:
    if isinstance(question, Sift):
        [sifted] = yield from Sifting(mill, [question]).run()
        return msgpack.encode(sifted.pieces)
    assert isinstance(question, RunCurves)
    parameters = range(question.first, question.first + 1)
    batch = Batch(mill, int(mpz(question.n)), question.family, parameters)
    yield from batch.stage1(question.b1)
    if batch.finds:
        return FACTOR_ANSWER + decimal(batch.finds[0].divisor).encode()
    return batch.witnesses()
