namespace keelson::sync {}
