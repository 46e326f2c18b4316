#pragma once

#include <memory>
#include <string>

#include <keelson/client/client.h>

#include "hub/courier.h"
#include "hub/examiner.h"
#include "hub/fair_pool.h"
#include "hub/watches.h"
#include "link/channel.h"

namespace keelson::edge::hub {

/// What all of a hub's sessions share. Each must have been `closed` before these go.
struct Facilities {
  Client client;
  Clock& clock;
  Instruments instruments;
  const Watches& watches;
  Courier& courier;
  Examiner& examiner;
  FairPool& requests;
  FairPool& leases;  ///< Apart, so that slow requests can't make nodes look dead.
};

/// Takes the messages of one connection.
[[nodiscard]] std::shared_ptr<Receiver> open_session(const Facilities& facilities, std::string node,
                                                     std::shared_ptr<Channel> channel);

}  // namespace keelson::edge::hub
