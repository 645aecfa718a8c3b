"""The public Python interface, for plug-ins. docs/plugins.md says which members are promised."""

from reviewbot.experiment import Experiment, Outcome, Probe
from reviewbot.finding import Claim, Finding, Fix, Related
from reviewbot.source.python import Definition
from reviewbot.subject import Review, Subject

__all__ = ["Claim", "Definition", "Experiment", "Finding", "Fix", "Outcome", "Probe", "Related", "Review", "Subject"]
