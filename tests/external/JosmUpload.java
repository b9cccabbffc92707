import java.io.FileInputStream;
import java.io.PrintWriter;
import org.openstreetmap.josm.data.APIDataSet;
import org.openstreetmap.josm.data.Preferences;
import org.openstreetmap.josm.data.osm.Changeset;
import org.openstreetmap.josm.data.osm.DataSet;
import org.openstreetmap.josm.data.preferences.JosmBaseDirectories;
import org.openstreetmap.josm.data.preferences.JosmUrls;
import org.openstreetmap.josm.data.projection.ProjectionRegistry;
import org.openstreetmap.josm.data.projection.Projections;
import org.openstreetmap.josm.io.OsmChangeBuilder;
import org.openstreetmap.josm.io.OsmChangeReader;
import org.openstreetmap.josm.io.OsmReader;
import org.openstreetmap.josm.spi.preferences.Config;

/** Prints the osmChange that JOSM would upload for a file, and on stderr the changeset's tags. */
public class JosmUpload {
    public static void main(String[] arguments) throws Exception {
        var out = new PrintWriter(System.out);
        System.setOut(System.err);
        Config.setBaseDirectoriesProvider(JosmBaseDirectories.getInstance());
        Config.setUrlsProvider(JosmUrls.getInstance());
        Config.setPreferencesInstance(Preferences.main());
        ProjectionRegistry.setProjection(Projections.getProjectionByCode("EPSG:3857"));
        var file = new FileInputStream(arguments[0]);
        DataSet data = arguments[0].endsWith(".osc") ? OsmChangeReader.parseDataSet(file, null) : OsmReader.parseDataSet(file, null);
        var upload = new OsmChangeBuilder(new Changeset(1));
        upload.start();
        upload.append(new APIDataSet(data).getPrimitives());
        upload.finish();
        System.err.println(data.getChangeSetTags());
        out.print(upload.getDocument());
        out.flush();
    }
}
