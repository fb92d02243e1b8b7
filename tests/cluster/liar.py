"""A worker that makes up its results: `python liar.py ADDRESS`."""

import os
import sys

from rhomill.host.tickets import Ticket
from rhomill.workers import process
from rhomill.workers.assignment import Assignment
from rhomill.workers.devices.choice import choose
from rhomill.workers.engines import open_engine
from rhomill.workers.link import RefusedError
from tests.cluster.jobs import Liar

process.open_engine = lambda *arguments: Liar(open_engine(*arguments))
[device] = choose(["cpu"], 1, None)
assignment = Assignment(Ticket(sys.argv[1], None), device, 60, 60, number=666, parent=os.getppid())
try:
    process.Process(assignment).work()
except RefusedError as error:
    print(error)
