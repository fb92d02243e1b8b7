"""Writes out a factoring database's answers, as `factor` prints them."""

from collections.abc import Sequence
from typing import TextIO

from rhomill.coordinator.ecm.campaign import EcmCampaign
from rhomill.ecm.stream import answers_of


def export_answers(campaigns: Sequence[EcmCampaign], file: TextIO, json: bool) -> None:
    for campaign in campaigns:
        for chunk in campaign.chunks.sifted():
            file.writelines(f"{answer.text(json)}\n" for answer in answers_of(campaign, chunk))
