import pyarrow as pa
import pyarrow.compute as pc


def add_gross(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.append_column("gross", pc.add(batch["amount"], batch["amount"]))
