#pragma once

#include <keelson/sync/query.h>

#include "texts.h"

// The work of `Reader::find` and `Reader::history`, within a snapshot.
namespace keelson::sync::sql {

Result<Page> find_objects(Connection& connection, Texts& texts, const Query& query,
                          const std::stop_token& stop);

Result<HistoryPage> find_changes(Connection& connection, Texts& texts, const HistoryQuery& query,
                                 const std::stop_token& stop);

}  // namespace keelson::sync::sql
