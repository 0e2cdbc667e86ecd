#pragma once

#include "sim/machine/block_state.hpp"
#include "sim/machine/launch.hpp"

namespace lanewise::sim {

/// The position of a block in its thread block cluster, and of that cluster in the grid.
struct ClusterPosition {
  Dim3 grid_size;
  /// Blocks per cluster, and clusters in the grid.
  Dim3 cluster_size;
  Dim3 cluster_count;
  /// The cluster's coordinates in the grid, and the block's coordinates in the cluster.
  Dim3 cluster_index;
  Dim3 index_in_cluster;

  ClusterPosition(const Launch& launch, const Block& block)
      : grid_size(launch.grid), cluster_size(launch.get_cluster_size()) {
    for (const auto axis : {&Dim3::x, &Dim3::y, &Dim3::z}) {
      cluster_count.*axis = grid_size.*axis / cluster_size.*axis;
      cluster_index.*axis = block.coordinates.*axis / cluster_size.*axis;
      index_in_cluster.*axis = block.coordinates.*axis % cluster_size.*axis;
    }
  }

  u32 get_rank() const {
    return (index_in_cluster.z * cluster_size.y + index_in_cluster.y) * cluster_size.x +
           index_in_cluster.x;
  }

  /// The block with rank `peer_rank` in the same cluster, or nullopt if the rank is out of range.
  std::optional<BlockId> get_peer_id(u32 peer_rank) const {
    if (peer_rank >= cluster_size.count()) return std::nullopt;
    const Dim3 peer_index = cluster_size.to_coordinates(peer_rank);
    const u64 row = u64{cluster_index.z * cluster_size.z + peer_index.z} * grid_size.y +
                    cluster_index.y * cluster_size.y + peer_index.y;
    return BlockId{row * grid_size.x + cluster_index.x * cluster_size.x + peer_index.x};
  }
};

}  // namespace lanewise::sim
