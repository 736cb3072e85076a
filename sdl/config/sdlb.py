"""SDLB's names that `sdl` spells differently, ignores or lacks. Attributes are listed by class name."""

PACKAGE = "io.smartdatalake."

TYPE_ALIASES = {
    "UpsertAction": "DeduplicateAction",
    "ScalaClassSparkDfTransformer": "PythonDfTransformer",
    "ScalaClassGenericDfTransformer": "PythonDfTransformer",
    "ScalaClassSnowparkDfTransformer": "PythonDfTransformer",
    "ScalaClassSparkDfsTransformer": "PythonDfsTransformer",
    "ScalaClassGenericDfsTransformer": "PythonDfsTransformer",
    "ScalaClassSnowparkDfsTransformer": "PythonDfsTransformer",
}

TUNING_ATTRIBUTES = {
    "Global": ("enableHive", "kryoClasses", "memoryLogTimer", "shutdownHookLogger"),
    "FrameAction": ("persist",),
    "UniqueKeyExpectation": ("approximate", "approximateRsd"),
    "KeyedAction": ("mergeModeEnable",),
    "DeduplicateAction": ("mergeModeAdditionalJoinPredicate",),
    "DeltaLakeTableConnection": ("checkDeltaLakeSparkOptions",),
    "IcebergTableConnection": ("addFilesParallelism", "checkIcebergSparkOptions"),
    "JdbcTableConnection": (
        "autoCommit",
        "connectionPool",
        "connectionPoolMaxIdleTimeSec",
        "connectionPoolMaxWaitTimeSec",
        "maxParallelConnections",
    ),
    "JdbcTableDataObject": ("jdbcFetchSize",),
    "HiveTableDataObject": ("analyzeTableAfterWrite", "dateColumnType", "numInitialHdfsPartitions"),
    "FileTransferAction": ("maxParallelism",),
    "CustomFileAction": ("filesPerPartition",),
    "SFtpFileRefConnection": ("connectionPoolMaxIdleTimeSec", "maxParallelConnections"),
    "SparkRepartition": ("keyCols",),
    "SparkRepartitionTransformer": ("keyCols",),
    "FilterTransformer": ("subFeedTypeForValidation",),
    "DataValidationTransformer": ("subFeedTypeForValidation",),
}
"""They cannot change a result, so they are accepted and have no effect."""

SECRET_VARIABLES = {
    "_Crypt": ("key",),
    "AuthHeaderMode": ("secret",),
    "BasicAuthMode": ("user", "password"),
    "PublicKeyAuthMode": ("user",),
    "TokenAuthMode": ("token",),
}
"""Each has an old twin, `<name>Variable = "PROVIDER#key"`, which stands for a secret reference."""

_PORT_TO_PYTHON = "port the code to a Python function and name it in a PythonDfTransformer's className"
_OWN_TYPE = "or write a type of your own in Python (docs/extending.md)"
_SET_RIGHTS = "set the rights on the parent folder"

LACKING_TYPES = {
    **dict.fromkeys(
        (
            "ScalaCodeSparkDfTransformer",
            "ScalaCodeSparkDfsTransformer",
            "ScalaNotebookSparkDfTransformer",
            "ScalaClassSparkDsTransformer",
            "ScalaClassSparkDsNTo1Transformer",
        ),
        f"there is no JVM to run Scala; {_PORT_TO_PYTHON}",
    ),
    **dict.fromkeys(("SASLSCRAMAuthMode", "SSLCertsAuthMode"), "it is for Kafka, which is not supported"),
    "SparkStreamingMode": "use a DataObjectStateIncrementalMode, and loop with --streaming",
    "KafkaStateIncrementalMode": "land the topic as files, and use a DataObjectStateIncrementalMode",
    "DockerRunScript": 'use a CmdScript with linuxCmd = "docker run --rm <image>"',
    **dict.fromkeys(
        ("KafkaConnection", "KafkaTopicDataObject"),
        f"land the topic as files with Kafka Connect, {_OWN_TYPE}",
    ),
    **dict.fromkeys(
        ("SnowflakeConnection", "SnowflakeTableDataObject"),
        f"unload the table to Parquet files with COPY INTO, {_OWN_TYPE}",
    ),
    **dict.fromkeys(("SplunkConnection", "SplunkDataObject"), f"export the search as CSV, {_OWN_TYPE}"),
    "AccessTableDataObject": f"export the table as CSV, {_OWN_TYPE}",
    "AirbyteDataObject": f"let Airbyte write files or a database table, {_OWN_TYPE}",
    "JmsDataObject": f"land the messages as files, {_OWN_TYPE}",
    "ODataDataObject": f"read its JSON with a WebserviceFileDataObject, {_OWN_TYPE}",
}

LACKING_SECRET_PROVIDERS = ("AzureKeyVaultSecretProvider", "DatabricksSecretProvider")

INLINE_SCALA = ("scalaCode", "scalaFile")
"""They stand in place of `className`."""

LACKING_ATTRIBUTES = {
    "CustomCode": dict.fromkeys(
        INLINE_SCALA, "there is no JVM to run Scala; port the code to Python and name it in className"
    ),
    "Global": {
        "pluginOptions": "plugins take their settings as attributes of their types",
        "pythonUDFs": "use a PythonDfTransformer",
        "sparkUDFs": "use a PythonDfTransformer",
        "statusInfo": "read the run's record in the state folder",
        "uiBackend": "read the run's record in the state folder",
    },
    "Action": {
        "agentId": "run sdl on that machine",
    },
    "FileDataObject": {"acl": _SET_RIGHTS},
    "HadoopFileConnection": {"acl": _SET_RIGHTS},
    "TableConnection": {"acl": _SET_RIGHTS},
    "JdbcTableDataObject": {
        "housekeepingMode": "delete old rows in postWriteSql",
        "partitions": "list the columns in virtualPartitions",
    },
    "Table": {"query": "read the table, and put the query in a SQLDfTransformer"},
    "ParquetTable": {
        "acl": _SET_RIGHTS,
        **dict.fromkeys(
            ("preReadSql", "postReadSql", "preWriteSql", "postWriteSql"),
            "no SQL statement can change this table; delete rows with saveMode Merge, and compact "
            "or vacuum with sdl maintain",
        ),
    },
}
