"""Tables, connections, migrations, and the statements that several features share."""
