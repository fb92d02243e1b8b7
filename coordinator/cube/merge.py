"""Pieces from one database into another."""

import logging

from rhomill.coordinator.cube.campaign import CubeCampaign, begin
from rhomill.coordinator.database import Database
from rhomill.host.cube.units import Summed, fingerprint

log = logging.getLogger(__name__)


def merge(database: Database, source: CubeCampaign) -> None:
    """A piece on which the two differ is audited when the campaign next runs."""
    if database.is_new:
        begin(database, source.database.name, source.setup, source.state.seed)
    campaign = CubeCampaign(database)
    with database.transaction():
        site = database.add_site(source.database)
        for tally in source.tallies():
            for number, records in source.pieces.intact(tally):
                piece, data = tally.piece(number), records.tobytes()
                if (own := campaign.pieces.get(tally, number)) is None:
                    campaign.pieces.put(
                        site, Summed(tally.number, number, data, piece.checksum(data))
                    )
                elif own.tobytes() != data:
                    log.warning("The databases disagree on piece %d:%d.", tally.number, number)
                    author = campaign.pieces.worker(tally.number, number)
                    campaign.audits.open(author, piece, fingerprint(own.tobytes()), alone=False)
        campaign.resume()
