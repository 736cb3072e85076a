import pytest
import tenacity


class Lake:
    """A project whose action `load` copies a local CSV file to the object `out` in a bucket."""

    def __init__(self, workspace, aws, bucket):
        self.workspace, self.aws, self.bucket = workspace, aws, bucket
        self.client = aws.client()

    def config(self, out, action="type = CopyAction", more="", path=None):
        self.workspace.config(f"""
            dataObjects {{
              in {{ type = CsvFileDataObject, path = in, schema = "id int, name string, day string" }}
              out {{ path = "{path or f"s3a://{self.bucket}/out"}", {out} }}
            }}
            actions.load {{ inputId = in, outputId = out, {action} }}
            global.retry.attempts = 1
            {more}
        """)

    def deliver(self, *rows):
        lines = ["id,name,day", *(",".join(map(str, row)) for row in rows)]
        self.workspace.write("in/a.csv", "\n".join(lines) + "\n")

    def load(self, *rows, arguments=(), status=0):
        self.deliver(*rows)
        return self.workspace.run("ids:load", *arguments, status=status)

    def rows(self, id="out"):
        return self.workspace.rows(id)

    def put(self, key, content):
        self.client.put_object(Bucket=self.bucket, Key=key, Body=content)

    def names(self, prefix=""):
        found = self.client.list_objects_v2(Bucket=self.bucket, Prefix=prefix).get("Contents", ())
        return [item["Key"] for item in found]

    def leftovers(self):
        kept = ("manifest", "pending")
        return [key for key in self.names("out/.sdl-data/") if not key.endswith(kept)] + self.uploads()

    def uploads(self):
        return self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])


@pytest.fixture
def lake(workspace, aws, bucket, monkeypatch):
    monkeypatch.setattr("sdl.storage.stores.s3_client._RETRYING.wait", tenacity.wait_none())
    monkeypatch.setattr("sdl.storage.lease.SECONDS", 600)  # A renewal would be among the counted requests.
    return Lake(workspace, aws, bucket)
