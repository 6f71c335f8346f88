// Where Darknet's published models are.
#pragma once

#include <string>
#include <vector>

namespace darkling {

struct CatalogueEntry {
  std::string name;
  std::string weights;  // This and the next three are addresses.
  std::string cfg;
  std::string names;                          // It may list more than the network's classes.
  std::vector<std::string> digests = {};      // SHA-256 or SHA-1, of each file known to have been published there.
  int layers = 0;                             // Of a backbone; 0 for a whole model.
  std::vector<std::string> attachments = {};  // The other files that the cfg names.
};

std::vector<CatalogueEntry> catalogue();

}  // namespace darkling
