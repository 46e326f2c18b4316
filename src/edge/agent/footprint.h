#pragma once

namespace keelson::edge::agent {

/// Unmaps the code and constants that starting has touched. Most belong to libraries that only
/// other commands use. The kernel maps a page again if it is needed.
void release_startup_pages();

}  // namespace keelson::edge::agent
