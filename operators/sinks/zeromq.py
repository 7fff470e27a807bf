from ...pipeline import Missing, Stamp
from ...pipeline.publisher import Publisher
from ..messages import Gaze
from .row import gaze_point

TOPIC = "gaze"


class Zeromq(Publisher):
    """Publishes each frame as two parts: `b"gaze"`, and a msgpack map with the fields of the CSV."""

    def process(self, gaze: Gaze | Missing, stamp: Stamp) -> None:
        self.publish(TOPIC, gaze_point(gaze, stamp)._asdict())
