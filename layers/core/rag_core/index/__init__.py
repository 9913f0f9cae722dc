"""The chunk index in OpenSearch: its schema, its queries and the few calls that Serverless allows."""
