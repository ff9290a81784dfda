"""Named passes over the node IR and the layer IR. `pipeline` lists them in order."""
