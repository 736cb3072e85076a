def test_a_project_with_only_a_connection(any_site):
    quote = "`" if any_site.kind == "mariadb" else '"'
    any_site.sql(
        "create table line_items (n bigint, id bigint, price decimal(9,2), primary key (id, n))",
        f"create view {quote}Line Items{quote} as select id from line_items",
        "insert into line_items values (1, 2, 3.5)",
    )
    workspace = any_site.workspace
    workspace.config(f"connections.db {any_site.connection}")
    outcome = workspace.sdl("discover", "db", "--prefix", "src-", "-o", "feeds/tables.conf")
    assert outcome.status == 0, outcome.output
    workspace.write("feeds/actions.conf", "actions {}")
    found = workspace.load().pipeline.data_objects
    assert {id: table.primary_key for id, table in found.items()} == {
        "src-Line_Items": (),
        "src-line_items_2": ("id", "n"),
    }
    assert str(found["src-line_items_2"].assumed_schema()) == "struct<n:bigint,id:bigint,price:decimal(9,2)>"
    assert workspace.rows("src-Line_Items") == [(2,)]

    any_site.sql("create table later (id bigint)")
    again = workspace.sdl("discover", "db").stdout
    assert "later" in again
    assert "line_items" not in again
    assert "exists already" in workspace.sdl("discover", "db", "-o", "feeds/tables.conf").output
    assert 'did you mean "db"' in workspace.sdl("discover", "dbb").output
    assert 'no schema "nowhere"' in workspace.sdl("discover", "db", "--db", "nowhere").output
