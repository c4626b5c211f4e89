from concurrent.futures import Future
from queue import Queue

from crowdgauge.jobs.batcher import Batcher


def test_batches_grow_only_while_the_receiver_is_busy_and_large_items_travel_alone():
    sent = Queue()

    def send(batch):
        sent.put((batch, landed := Future()))
        return landed

    batcher = Batcher(send, most_in_flight=1)
    batcher.add("a", 0.3)
    batch, landed = sent.get(timeout=10)
    batches = [batch]
    for item, share in zip("bcdefg", (0.3, 0.3, 0.3, 0.3, 50, 0.3), strict=True):
        batcher.add(item, share)
    for _ in range(4):
        landed.set_result(None)
        batch, landed = sent.get(timeout=10)
        batches.append(batch)
    batcher.close()
    assert ["".join(batch) for batch in batches] == ["a", "bcd", "e", "f", "g"]
