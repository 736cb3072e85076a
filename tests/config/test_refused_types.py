"""What `sdl` lacks is one error for each object, whatever its attributes and whoever refers to it."""

CONFIG = """
    connections {
      kafka {
        type = KafkaConnection, brokers = "k1:9093", schemaRegistry = "https://registry.example.org"
        authMode { type = SASLSCRAMAuthMode, username = etl, password = "###ENV#KAFKA###", sslMechanism = SCRAM-SHA-512 }
      }
      snow {
        type = io.smartdatalake.workflow.connection.SnowflakeConnection, url = "https://x.example.org", warehouse = W, database = D, role = R
        authMode { type = BasicAuthMode, userVariable = "ENV#U", passwordVariable = "ENV#P" }
      }
      splunk { type = SplunkConnection, host = splunk, port = 8089, authMode { type = TokenAuthMode, token = abcdef } }
    }
    agents.on-prem {
      type = JettyAgent, url = "ws://agent:4441/ws/"
      connections.share { type = HadoopFileConnection, pathPrefix = /mnt }
    }
    global.allowAsRecursiveInput = [table]
    dataObjects {
      topic { type = KafkaTopicDataObject, connectionId = kafka, topicName = orders, valueType = AvroSchemaRegistry, datePartitionCol.colName = dt }
      table { type = SnowflakeTableDataObject, connectionId = snow, table { db = S, name = "~{id}", primaryKey = [id] }, rejectsId = lake }
      crm { type = ODataDataObject, baseUrl = "https://crm.example.org/", tableName = accounts, schema = "id string" }
      byte { type = AirbyteDataObject, streamName = users, config.count = 10, cmd { type = DockerRunScript, image = faker } }
      queue { type = JmsDataObject, queue = IN, batchSize = 10, authMode { type = BasicAuthMode, user = u, password = p } }
      events { type = SplunkDataObject, connectionId = splunk, params.query = "search index=web" }
      mdb { type = AccessTableDataObject, path = legacy.mdb, table.name = Kunden }
      remote { type = CsvFileDataObject, connectionId = share, path = export }
      lake { type = ParquetFileDataObject, path = lake, partitions = [dt] }
      other { type = ParquetFileDataObject, path = other }
    }
    actions {
      consume { type = CopyAction, inputId = topic, outputId = lake, executionMode.type = KafkaStateIncrementalMode }
      diff { type = CopyAction, inputId = topic, outputId = lake, executionMode.type = PartitionDiffMode }
      history { type = HistorizeAction, inputId = crm, outputId = table, mergeModeEnable = true }
      join {
        type = CustomDataFrameAction, inputIds = [byte, queue, events, mdb], outputIds = [table], recursiveInputIds = [table]
        transformers = [{ type = SQLDfsTransformer, code.table = "select * from byte join mdb using (id)" }]
      }
      fetch { type = CopyAction, inputId = remote, outputId = other, agentId = on-prem }
    }
"""


def test_one_error_for_each_object(workspace):
    workspace.config(CONFIG)
    problems = workspace.problems()
    owners = [problem.partition("~")[2].partition(")")[0] for problem in problems]
    assert " ".join(owners) == "kafka snow splunk on-prem topic table crm byte queue events mdb consume fetch"
    assert all("sdl does not support SDLB's" in problem and "; " in problem for problem in problems)
