#pragma once

#include <nlohmann/json_fwd.hpp>

#include "ptx/module.hpp"

/// Recordings and saved PTX store this format, so its keys and their meanings must not change.
namespace lanewise::ptx {

void to_json(nlohmann::json& json, const Declaration& declaration);
void from_json(const nlohmann::json& json, Declaration& declaration);

}  // namespace lanewise::ptx
