include(edge_hub.cmake)
include(edge_agent.cmake)
