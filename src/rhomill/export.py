"""Writes out a database's points, in constant memory."""

import json
from collections.abc import Iterator
from typing import TextIO

import msgspec

from rhomill.coordinator.rho.campaign import RhoCampaign
from rhomill.host.numbers import encode_number
from rhomill.output import to_json


def export_csv(campaign: RhoCampaign, file: TextIO) -> None:
    file.write("hash,seed,length\n")
    file.writelines(f"{h:#018x},{seed:#018x},{length}\n" for h, seed, length in _points(campaign))


def export_json(campaign: RhoCampaign, file: TextIO) -> None:
    setup = msgspec.to_builtins(campaign.setup, enc_hook=encode_number)
    file.write(to_json({"job": campaign.database.name, **setup, "points": []}).removesuffix("]}"))
    for i, (digest, seed, length) in enumerate(_points(campaign)):
        point = {"hash": str(digest), "seed": str(seed), "length": length}
        file.write(", " * bool(i) + json.dumps(point))
    file.write("]}\n")


def _points(campaign: RhoCampaign) -> Iterator[tuple[int, int, int]]:
    for batch in campaign.points.batches(len(campaign.points)):
        yield from batch.tolist()
