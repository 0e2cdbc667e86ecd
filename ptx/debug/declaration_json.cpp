#include "ptx/debug/declaration_json.hpp"

#include "support/json.hpp"

namespace lanewise::ptx {

void to_json(Json& json, const Declaration& declaration) {
  json = {{"name", declaration.name},
          {"type", declaration.type_name},
          {"scalar", declaration.scalar_type ? get_name(*declaration.scalar_type) : ""},
          {"size", declaration.element_size},
          {"extents", declaration.extents},
          {"pointer", declaration.is_pointer},
          {"const", declaration.points_to_const}};
}

void from_json(const Json& json, Declaration& declaration) {
  json.at("name").get_to(declaration.name);
  json.at("type").get_to(declaration.type_name);
  declaration.scalar_type = parse_type(json.at("scalar").get<std::string>());
  read_integer(json.at("size"), declaration.element_size);
  declaration.extents.clear();
  for (const Json& extent : get_array(json.at("extents")))
    read_integer(extent, declaration.extents.emplace_back());
  json.at("pointer").get_to(declaration.is_pointer);
  json.at("const").get_to(declaration.points_to_const);
}

}  // namespace lanewise::ptx
