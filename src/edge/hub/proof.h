#pragma once

#include <stop_token>

#include <keelson/client/client.h>
#include <keelson/core/clock.h>

#include "hub/courier.h"
#include "hub/watches.h"

namespace keelson::edge::hub {

/// Until `stop` fires: whenever the courier has a doubt, waits for every watch to catch up with the
/// API server, and then vouches for the catalog.
///
/// A watch that lags looks like one with nothing to say, and after an outage each returns in its
/// own time. One proof serves all who wait, so its cost doesn't grow with nodes or objects.
void keep_proving(const Client& client, const Watches& watches, Courier& courier, Clock& clock,
                  const std::stop_token& stop);

}  // namespace keelson::edge::hub
