import pytest

VAULT = """
    open("imported", "w").close()

    class Vault:
        def __init__(self, options):
            self.login = options["login"]

        def get_secret(self, name):
            open("asked", "a").write(name + " ")
            if name == "broken":
                raise PermissionError(f"{self.login} may not read it")
            return {"folder": "hidden-place", "number": 7}.get(name)
"""


def project(workspace, name="folder", provider='className = vaults.Vault, options.login = "###ENV#LOGIN###"'):
    workspace.write("feeds/vaults.py", VAULT)
    workspace.write("hidden-place/a.csv", "a\n1\n")
    workspace.config(f"""
        global.secretProviders.my-vault {{ {provider} }}
        global.secretProviders.unused {{ className = vaults.Vault, options.login = "###ENV#NEVER_SET###" }}
        dataObjects {{
          src {{ type = CsvFileDataObject, path = "###my-vault#{name}###" }}
          dst {{ type = CsvFileDataObject, path = "out/###my-vault#{name}###" }}
          other {{ type = CsvFileDataObject, path = "###unused#x###" }}
        }}
        actions.copy {{ type = CopyAction, inputId = src, outputId = dst }}
    """)


def test_only_a_run_asks_a_provider_and_once_for_each_name(workspace, monkeypatch):
    project(workspace)
    assert workspace.sdl("lint").status == workspace.sdl("config").status == 0
    assert not (workspace.root / "imported").exists()
    monkeypatch.setenv("LOGIN", "role-4711")
    workspace.run()
    assert (
        len(workspace.data_files("out/hidden-place")) == 1
        and (workspace.root / "asked").read_text() == "folder "
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", 'has no secret "absent"'),
        ("number", "no string"),
        ("broken", "vaults.py:11: PermissionError: *** may not"),
    ],
)
def test_a_provider_that_fails(workspace, monkeypatch, name, message):
    monkeypatch.setenv("LOGIN", "role-4711")
    project(workspace, name)
    assert message in workspace.run(status=3)


def test_sdlbs_file_provider(workspace):
    workspace.write("secrets.txt", "folder=hidden-place")
    project(
        workspace,
        provider="className = io.smartdatalake.util.secrets.FileSecretProvider, options.file = secrets.txt",
    )
    workspace.run()
    assert len(workspace.data_files("out/hidden-place")) == 1


@pytest.mark.parametrize(
    ("provider", "message"),
    [
        ("className = io.smartdatalake.util.azure.AzureKeyVaultSecretProvider", "write a Python function"),
        ("className = vaults.Valut", 'did you mean "Vault"'),
        ("className = FileSecretProvider", "needs a file"),
        ('className = vaults.Vault, options.login = "###unused#x###"', 'unknown secret provider "unused"'),
    ],
)
def test_a_faulty_provider_is_one_error(workspace, provider, message):
    project(workspace, provider=provider)
    (problem,) = workspace.problems()
    assert message in problem
