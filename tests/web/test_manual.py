from tests.manual import blocks


def example(number, server):
    return blocks("http.md", "hocon")[number].replace("https://shop.example.org", server.url)


def test_the_main_example(workspace, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "hush")
    orders = [{"id": id, "changed": f"2024-05-0{id}"} for id in (1, 2, 3)]
    server.serve(
        "/orders",
        {"data": {"orders": orders[:1]}, "meta": {"next": "b"}},
        {"data": {"orders": orders[1:2]}, "meta": {"next": None}},
        {"data": {"orders": orders[1:]}, "meta": {"next": None}},
    )
    workspace.config(example(0, server))
    workspace.run()
    workspace.run()
    assert [request.query for request in server.requests] == [
        {},
        {"after": "b"},
        {"changed_since": "2024-05-02"},
    ]
    assert workspace.rows("stg-orders") == [(order["changed"], order["id"]) for order in orders]


def test_partitions_with_a_custom_login(workspace, server):
    workspace.write("feeds/logins.py", blocks("http.md", "python")[0])
    server.serve("/prices/CH", "a\n1\n")
    workspace.config(
        example(1, server)
        + """
        dataObjects.ext-prices.authMode { type = CustomHttpAuthMode, className = logins.signed_in, options { tenant = t, key = k } }
        dataObjects.dst { type = CsvFileDataObject, path = dst }
        actions.get { type = FileTransferAction, inputId = ext-prices, outputId = dst }
        """
    )
    workspace.load().run("ids:get", partition_values=[{"country": "CH", "day": "2024-01-01"}])
    assert [(r.target, r.headers["X-Tenant"]) for r in server.requests] == [
        ("/prices/CH?day=2024-01-01", "t")
    ]
