import hashlib

from tests.manual import blocks


def test_the_recipe_and_the_commands_on_it(workspace):
    [config] = blocks("lineage.md", "hocon")
    *commands, refusal = blocks("lineage.md", "text")
    workspace.config(config)
    workspace.write("restricted/people/1.csv", "name,email,department,salary\nAnn,a@x,sales,1\nBo,b@x,it,2\n")
    assert workspace.sdl("lint").status == 0
    workspace.run()
    contact = hashlib.sha256(b"a@x").hexdigest()
    assert (
        workspace.sdl("show", "sales-directory", "--format", "csv").output == f"name,contact\nAnn,{contact}\n"
    )
    for command, _, printed in (block.partition("\n") for block in commands):
        assert workspace.sdl(*command.split()[2:]).output == printed
    workspace.config(config.replace("select name,", "select name, salary,"))
    assert refusal in workspace.sdl("lint").output
    assert refusal in workspace.run(status=2)
